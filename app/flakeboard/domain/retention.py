"""Which runs a project no longer keeps, and what must outlast them."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from flakeboard.domain.cases.case import Case, Event
from flakeboard.domain.errors import InvalidError

DEFAULT_RETENTION_DAYS = 90
MAX_RETENTION_DAYS = 36_500
FOR_EVER = 0


def check_retention(days: int) -> None:
    if not 0 <= days <= MAX_RETENTION_DAYS:
        raise InvalidError(
            f"Runs can be kept from 1 to {MAX_RETENTION_DAYS:,} days, or for ever with 0, but not {days}."
        )


def arrival_cutoff(retention_days: int, now: datetime) -> datetime | None:
    """Counted from a run's arrival, not its date, so that old reports do not vanish as they are imported."""
    return None if retention_days == FOR_EVER else now - timedelta(days=retention_days)


def linked_runs(cases: Iterable[Case]) -> set[int]:
    return {case.failing_run for case in cases if case.failing_run}


def cited_uploads(cases: Iterable[Case], events: Iterable[Event]) -> set[int]:
    cited = {refuted.upload for case in cases for refuted in case.refuted} | {
        event.upload for event in events
    }
    return {upload for upload in cited if upload is not None}


def cited_signatures(cases: Iterable[Case]) -> set[int]:
    """A case tells a relapse from a new finding by these, so each must keep its id."""
    cited: set[int] = set()
    for case in cases:
        cited.update(*(member.other_signatures for member in case.members))
        cited.update(*(record.signatures for record in case.records))
        for state in (case, case.earlier_claim, case.merge and case.merge.before):
            if state and state.verification:
                cited.update(state.verification.signatures, state.verification.new_signatures)
    return cited
