"""Where a project's alerts go, the record of each message, and when one is sent and retried."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from enum import StrEnum
from http import HTTPStatus

from flakeboard.domain.alerts.alert import Alert, Topic
from flakeboard.domain.owners.ownership import NOBODY, goes_by

BURST_PAUSE = timedelta(minutes=1)  # the shards of a run finish within about this of each other
LONGEST_BURST = timedelta(minutes=5)
FIRST_RETRY = timedelta(seconds=30)
SLOWEST_RETRY = timedelta(hours=1)  # later alerts wait behind it, so recovery must be noticed soon
LONGEST_RETRY_AFTER = timedelta(days=1)
GIVE_UP_AFTER = timedelta(days=3)  # long enough for a weekend
DIGEST_TIME = time(8, tzinfo=UTC)  # on Mondays
# Statuses that are not retried: the receiver refuses this message, or no longer exists.
_FINAL = (HTTPStatus.BAD_REQUEST, HTTPStatus.GONE, HTTPStatus(413), HTTPStatus(422))


class Format(StrEnum):
    SLACK = "slack"
    WEBHOOK = "webhook"


@dataclass(frozen=True, slots=True)
class Destination:
    id: int
    project_id: int
    name: str
    format: Format
    url: str = field(repr=False)  # Slack's is all it takes to post; like the secrets, perhaps encrypted
    topics: tuple[Topic, ...]
    owners: tuple[str, ...]  # empty for everything
    site: str  # the address at which the admin reached this server, for links when none is set
    digest_due_at: datetime
    secret: str | None = field(default=None, repr=False)
    old_secret: str | None = field(default=None, repr=False)
    old_secret_until: datetime | None = None
    paused: str | None = None  # why

    def wants(self, alert: Alert) -> bool:
        return not self.paused and alert.topic in self.topics and self.covers(alert.owners, alert.addressee)

    def covers(self, owners: Collection[str], addressee: str | None = None) -> bool:
        if not self.owners or not set(self.owners).isdisjoint(owners or (NOBODY,)):
            return True
        return addressee is not None and any(goes_by(owner, addressee) for owner in self.owners)

    def secrets(self, now: datetime) -> list[str]:
        overlapping = self.old_secret_until is not None and now < self.old_secret_until
        return list(filter(None, (self.secret, self.old_secret if overlapping else None)))


class State(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Delivery:
    id: int
    destination_id: int
    message_id: str  # the same in every attempt
    headline: str
    body: str
    created_at: datetime
    state: State = State.PENDING
    attempts: int = 0
    next_attempt_at: datetime | None = None
    last_attempt_at: datetime | None = None
    result: str = ""  # of the last attempt


_GONE_FROM_SLACK = ("no_service", "no_service_id", "no_active_hooks", "no_team", "team_disabled")


@dataclass(frozen=True, slots=True)
class SendResult:
    """What came of one attempt. `result` never holds the address."""

    result: str
    status: int | None = None
    retry_after: str | None = None
    error_code: str | None = None  # as Slack gives one

    @property
    def is_gone(self) -> bool:
        """Whether the address will take no message ever again."""
        return self.status == HTTPStatus.GONE or self.error_code in _GONE_FROM_SLACK


def burst_is_over(first: datetime, last: datetime, now: datetime) -> bool:
    return now - last >= BURST_PAUSE or now - first >= LONGEST_BURST


def next_digest(now: datetime) -> datetime:
    today = now.astimezone(UTC).date()
    monday = datetime.combine(today - timedelta(days=today.weekday()), DIGEST_TIME)
    return monday if monday > now else monday + timedelta(weeks=1)


def after_attempt(delivery: Delivery, answer: SendResult, now: datetime, jitter: float) -> Delivery:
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
