"""Alerts about cases and quarantines."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from flakeboard.domain.alerts.alert import LONGEST_SUMMARY, Alert, Topic, clipped, named
from flakeboard.domain.cases.case import Case, Change, Event, EventKind, Stage
from flakeboard.domain.names import TestName
from flakeboard.domain.quarantine.record import EXPIRING, Quarantine

_REOPENINGS = (EventKind.RELAPSED, EventKind.RETURNED, EventKind.REFUTED, EventKind.MOVED)


def case_news(changes: Iterable[Change], before: Mapping[int, Case]) -> Iterator[Alert]:
    for change in changes:
        case, was = change.case, before.get(change.case.id)
        latest = {event.kind: event for event in change.events}
        if EventKind.ASKED in latest and (asked := case.waiting_on):
            summary = f"{asked.question} Options: {' / '.join(asked.options)}"
            yield _about(case, Topic.DECISION, asked.asked_at, summary, asked.owner)
        if EventKind.VERIFIED in latest and case.verified:
            proof = latest[EventKind.VERIFIED]
            yield _about(
                case, Topic.VERIFIED, proof.at, proof.text.removeprefix("Fix verified. "), case.assignee
            )
        elif was and (event := _reopening(was, change)):
            yield _about(case, Topic.REOPENED, event.at, event.text, case.assignee)


def _reopening(was: Case, change: Change) -> Event | None:
    """A relapse counts even before the case had closed. Undoing a merge does not count."""
    events = [event for event in change.events if event.kind in _REOPENINGS]
    was_closed = was.stage is Stage.CLOSED and was.duplicate_of is None
    relapsed = any(event.kind is EventKind.RELAPSED for event in events)
    return (
        events[-1] if events and change.case.stage is not Stage.CLOSED and (was_closed or relapsed) else None
    )


def _about(case: Case, topic: Topic, at: datetime, summary: str, addressee: str | None) -> Alert:
    tests = named((member.test, member.name) for member in case.members)
    summary = clipped(summary, LONGEST_SUMMARY)
    return Alert(
        topic, at, clipped(case.name), summary, tests, len(case.tests), case.owners, case.id, addressee
    )


def needs_warning(quarantine: Quarantine, warned_of: datetime | None, now: datetime) -> bool:
    """Once for each expiry. Whoever set a short quarantine has not had time to forget it."""
    is_short = quarantine.expires_at - quarantine.set_at <= EXPIRING
    return quarantine.is_expiring(now) and not is_short and warned_of != quarantine.expires_at


def expiry_warning(
    quarantine: Quarantine,
    test: tuple[int, TestName],
    owners: tuple[str, ...],
    case: int | None,
    now: datetime,
) -> Alert:
    tests = named([test])
    ends = f"Ends on {quarantine.expires_at:%Y-%m-%d at %H:%M} UTC"
    summary = clipped(
        f"{ends}, and its failures then count again. Reason: {quarantine.reason}", LONGEST_SUMMARY
    )
    return Alert(Topic.EXPIRING, now, tests[0].name, summary, tests, 1, owners, case, quarantine.owner)
