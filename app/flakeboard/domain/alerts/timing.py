"""When a message is put together, and when it is tried again."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from flakeboard.domain.alerts.destinations import Answer, Delivery, State

BURST_PAUSE = timedelta(minutes=1)  # the shards of a run finish within about this of each other
LONGEST_BURST = timedelta(minutes=5)
FIRST_RETRY = timedelta(seconds=30)
SLOWEST_RETRY = timedelta(hours=1)  # later alerts wait behind it, so recovery must be noticed soon
LONGEST_RETRY_AFTER = timedelta(days=1)
GIVE_UP_AFTER = timedelta(days=3)  # long enough for a weekend
DIGEST_TIME = time(8, tzinfo=UTC)  # on Mondays
# The receiver is well and refuses this very message, or is gone for good.
_FINAL = (HTTPStatus.BAD_REQUEST, HTTPStatus.GONE, HTTPStatus(413), HTTPStatus(422))


def burst_is_over(first: datetime, last: datetime, now: datetime) -> bool:
    return now - last >= BURST_PAUSE or now - first >= LONGEST_BURST


def next_digest(now: datetime) -> datetime:
    today = now.astimezone(UTC).date()
    monday = datetime.combine(today - timedelta(days=today.weekday()), DIGEST_TIME)
    return monday if monday > now else monday + timedelta(weeks=1)


def after_attempt(delivery: Delivery, answer: Answer, now: datetime, jitter: float) -> Delivery:
    """`delivery.attempts` counts this one already. `jitter` is from 0 to 1."""
    tried = replace(delivery, result=answer.result, last_attempt_at=now, next_attempt_at=None)
    if answer.status is not None and 200 <= answer.status < 300:
        return replace(tried, state=State.DELIVERED)
    if answer.status in _FINAL or now - delivery.created_at >= GIVE_UP_AFTER:
        return replace(tried, state=State.FAILED)
    backoff = min(FIRST_RETRY * (1 << min(delivery.attempts - 1, 20)), SLOWEST_RETRY) * (0.5 + jitter / 2)
    return replace(tried, next_attempt_at=now + max(backoff, asked_wait(answer.retry_after or "", now)))


def asked_wait(retry_after: str, now: datetime) -> timedelta:
    """`Retry-After` is a number of seconds or a date."""
    try:
        if retry_after.isdecimal():
            return timedelta(seconds=min(float(retry_after), LONGEST_RETRY_AFTER.total_seconds()))
        until = parsedate_to_datetime(retry_after)
        return min(until.replace(tzinfo=until.tzinfo or UTC) - now, LONGEST_RETRY_AFTER)
    except (ValueError, OverflowError):
        return timedelta(0)
