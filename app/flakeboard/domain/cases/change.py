"""A change to a case: its new state, and what the timeline says of it."""

from dataclasses import dataclass, replace
from datetime import datetime

from flakeboard.domain.cases.case import Case, Event, EventKind, Stage


@dataclass(frozen=True, slots=True)
class Act:
    """Who does something, and when. A person may have no name."""

    at: datetime
    actor: str | None = None
    automatic: bool = False

    def event(self, kind: EventKind, text: str) -> Event:
        return Event(kind, text, self.at, self.actor, self.automatic)


@dataclass(frozen=True, slots=True)
class Change:
    case: Case
    events: tuple[Event, ...] = ()

    def then(self, later: "Change") -> "Change":
        return Change(later.case, self.events + later.events)


def noted(case: Case, *events: Event) -> Change:
    """A change that only adds, and so cannot spoil an edit that somebody is typing."""
    case = replace(case, updated_at=events[-1].at)
    if not events[-1].automatic:
        case = replace(case, touched_at=events[-1].at, folded=None)
    return Change(case, events)


def revised(case: Case, *events: Event) -> Change:
    """A change that an edit begun before it must not overwrite."""
    return noted(replace(case, version=case.version + 1), *events)


def open_at(case: Case, stage: Stage) -> Case:
    """The case at an open stage, with nothing left of how it was closed."""
    return replace(
        case, stage=stage, resolution=None, closed_at=None, verified=False, reason=None, duplicate_of=None
    )


def unclaimed(case: Case) -> Case:
    return replace(case, claimed_at=None, verification=None, verified=False)


def with_claim_saved(case: Case) -> Case:
    """Call it before disturbing a claim. What was saved before other tests arrived is kept."""
    saved, now = case.earlier_claim, case.progress
    if now.claimed_at is None or (
        saved and saved.claimed_at == now.claimed_at and set(saved.tests) < set(now.tests)
    ):
        return case
    return replace(case, earlier_claim=now)
