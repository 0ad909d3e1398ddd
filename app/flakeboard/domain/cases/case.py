"""A case, the events of its timeline, and changes to both. Plain values, stored as JSON."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from flakeboard.domain.cases.fields import CaseFields
from flakeboard.domain.cases.members import FindingKind, Member
from flakeboard.domain.cases.verification.proof import Baseline, Verification
from flakeboard.domain.findings import Cause, ClueKind, Impact, RecentRate, Share, VariantRate, Verdict
from flakeboard.domain.origin import Origin


class Stage(StrEnum):
    DETECTED = "detected"
    REPRODUCED = "reproduced"
    ROOT_CAUSED = "root_caused"
    FIXING = "fixing"
    VERIFYING = "verifying"
    CLOSED = "closed"

    @property
    def rank(self) -> int:
        return list(Stage).index(self)


class Resolution(StrEnum):
    FIXED = "fixed"
    HARDENED = "hardened"
    NOT_FLAKY = "not_flaky"
    DUPLICATE = "duplicate"
    REMOVED = "removed"
    ACCEPTED = "accepted"


DISMISSALS = frozenset({Resolution.NOT_FLAKY, Resolution.REMOVED, Resolution.ACCEPTED})


class Fold(StrEnum):
    """Why a case is kept out of the first column."""

    LOW_IMPACT = "low_impact"
    QUIET = "quiet"
    NO_LONGER_FOUND = "no_longer_found"
    STOPPED_FLAKING = "stopped_flaking"


@dataclass(frozen=True, slots=True)
class Refuted:
    hypothesis: str
    why: str
    at: datetime
    fix_commit: str | None = None
    fix_pull_request: int | None = None
    fix_seen_at: datetime | None = None
    upload: int | None = None  # the relapse


@dataclass(frozen=True, slots=True)
class FixMention:
    """A commit whose message says that it fixes the case."""

    commit: str
    at: datetime  # when it was committed


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    label: str = ""


@dataclass(frozen=True, slots=True)
class Decision:
    question: str
    options: tuple[str, ...]
    owner: str
    asked_at: datetime
    asked_by: str | None = None
    answer: str | None = None
    answered_at: datetime | None = None
    answered_by: str | None = None


@dataclass(frozen=True, slots=True)
class CaseHunt:
    """What a hunt found: its best experiment failed `failures` of `runs` times, or never."""

    id: int
    test: int
    summary: str
    command: str
    failures: int
    runs: int
    polluters: tuple[str, ...] = ()
    victims: tuple[int, ...] = ()  # the other tests that those fail


@dataclass(frozen=True, slots=True)
class CaseReplay:
    """A recipe run again, to try a fix."""

    id: int
    hunt: int  # whose recipe it is
    origin: Origin
    passes: int
    failures: int
    at: datetime
    under_load: bool = False


@dataclass(frozen=True, slots=True)
class CaseSummary:
    """What a card shows, as of the last analysis. It is not updated while the case is closed."""

    headline: str = ""  # the finding in a sentence
    verdict: Verdict | None = None  # of the lead test, like the share, strips and clue
    share: Share | None = None  # runs in which the finding showed
    impact: Impact = field(default_factory=Impact)  # of all its tests
    recent_ci: str = ""  # `Mark`s, oldest first
    recent_local: str = ""
    clue: str | None = None
    clue_kind: ClueKind | None = None
    suggested_cause: Cause | None = None
    last_seen_at: datetime | None = None
    stopped_running: bool = False  # all of its tests
    stopped_flaking: bool = False  # likewise
    recent_rate: RecentRate | None = None  # of the lead test, if the case is about a flake
    worst_variant: VariantRate | None = None
    outdated: bool = False  # it counts a run that was deleted, so even a closed case works it out again


@dataclass(frozen=True, slots=True)
class SavedProgress:
    """How far a case had got with these tests, kept so that a merge or a join can be undone."""

    tests: tuple[int, ...]  # the ids that they had when they joined the case
    stage: Stage
    resolution: Resolution | None
    closed_at: datetime | None
    claimed_at: datetime | None
    verified: bool
    verification: Verification | None
    summary: CaseSummary


@dataclass(frozen=True, slots=True)
class MergeRecord:
    """What a duplicate gave to the case that stayed."""

    before: SavedProgress  # the duplicate's own
    fields: dict[str, str]
    links: tuple[Link, ...]
    questions: tuple[Decision, ...]
    shared_tests: tuple[int, ...]  # those that the other case had already
    moved_from: Stage  # the other case, which the evidence may have moved ahead
    moved_to: Stage
    joined_tests: tuple[int, ...] = ()  # the renamed tests whose join made the two cases one


@dataclass(frozen=True, slots=True)
class Case(CaseFields):
    id: int  # from 1 in each project
    members: tuple[Member, ...]  # never empty; the one with the most impact first
    opened_at: datetime
    updated_at: datetime
    version: int = 1  # rises with each change that an edit could overwrite
    stage: Stage = Stage.DETECTED
    resolution: Resolution | None = None
    owners: tuple[str, ...] = ()  # of its tests, as of the last analysis
    duplicate_of: int | None = None
    merge: MergeRecord | None = None  # set while it is a duplicate, unless release 0.1.0 made it one
    earlier_claim: SavedProgress | None = None  # from before a merge or a relapse, for undo

    refuted: tuple[Refuted, ...] = ()
    fix_mentions: tuple[FixMention, ...] = ()
    links: tuple[Link, ...] = ()
    decisions: tuple[Decision, ...] = ()
    hunts: tuple[CaseHunt, ...] = ()
    replays: tuple[CaseReplay, ...] = ()

    reopened: int = 0
    verified: bool = False  # false for a case closed as fixed by hand
    verification: Verification | None = None
    claimed_at: datetime | None = None  # set while a fix or a hardening is being watched
    closed_at: datetime | None = None
    allowed: bool = False  # its resource is on the allow-list, and the case has been closed for that once
    weighed_until: datetime | None = None  # the latest failure that was checked since its dismissal
    touched_at: datetime | None = None  # by a person
    folded: Fold | None = None
    summary: CaseSummary = field(default_factory=CaseSummary)
    records: tuple[Baseline, ...] = ()  # as of the latest failure, for when that has left the window

    @property
    def lead(self) -> Member:
        return self.members[0]

    @property
    def kind(self) -> FindingKind:
        return self.lead.finding.kind

    @property
    def tests(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(member.test for member in self.members))

    @property
    def name(self) -> str:
        """Its title, or else its resource, the function that its tests share, or its lead test."""
        if given := self.title or self.lead.finding.resource:
            return given
        one_function = len({member.name.family for member in self.members}) == 1
        return self.lead.name.family[-1] if one_function and len(self.tests) > 1 else self.lead.name.name

    @property
    def broken(self) -> bool:
        """Whether it is about a test that now fails every time, which is other work than a flake."""
        return self.kind is FindingKind.BROKEN or (
            self.kind.about_failures and self.summary.verdict is Verdict.BROKEN
        )

    @property
    def progress(self) -> SavedProgress:
        tests = tuple(sorted({member.renamed_from or member.test for member in self.members}))
        return SavedProgress(
            tests,
            self.stage,
            self.resolution,
            self.closed_at,
            self.claimed_at,
            self.verified,
            self.verification,
            self.summary,
        )

    @property
    def waiting_on(self) -> Decision | None:
        return next((decision for decision in self.decisions if decision.answer is None), None)

    @property
    def needs_decision(self) -> bool:
        """A closed case does not wait on a question that was asked before it closed."""
        waiting = self.waiting_on
        return waiting is not None and (self.closed_at is None or waiting.asked_at > self.closed_at)


class EventKind(StrEnum):
    OPENED = "opened"
    JOINED = "joined"  # more tests
    EDITED = "edited"
    MOVED = "moved"
    CLOSED = "closed"
    COMMENT = "comment"
    LINKED = "linked"
    UNLINKED = "unlinked"
    ASKED = "asked"
    ANSWERED = "answered"
    MERGED = "merged"
    SPLIT = "split"
    HUNTED = "hunted"
    REPLAYED = "replayed"
    FIX_SEEN = "fix_seen"
    NEW_SIGNATURE = "new_signature"
    VERIFIED = "verified"
    REFUTED = "refuted"  # by a person
    RELAPSED = "relapsed"
    RETURNED = "returned"
    QUARANTINED = "quarantined"  # set or changed
    QUARANTINE_ENDED = "quarantine_ended"
    RUN_DELETED = "run_deleted"


@dataclass(frozen=True, slots=True)
class FieldChange:
    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    text: str  # Markdown for a comment, otherwise a plain sentence
    at: datetime
    actor: str | None = None
    automatic: bool = False
    edits: tuple[FieldChange, ...] = ()
    upload: int | None = None  # what the event refers to
    hunt: int | None = None
    other_case: int | None = None


@dataclass(frozen=True, slots=True)
class Authorship:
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
    """A change that only appends. It keeps the version, so it cannot conflict with somebody's edit."""
    case = replace(case, updated_at=events[-1].at)
    if not events[-1].automatic:
        case = replace(case, touched_at=events[-1].at, folded=None)
    return Change(case, events)


def revised(case: Case, *events: Event) -> Change:
    """A change that raises the version, so that an edit begun before it is refused."""
    return noted(replace(case, version=case.version + 1), *events)


def open_at(case: Case, stage: Stage) -> Case:
    """The case at an open stage, with nothing left of how it was closed."""
    return replace(
        case, stage=stage, resolution=None, closed_at=None, verified=False, reason=None, duplicate_of=None
    )


def unclaimed(case: Case) -> Case:
    return replace(case, claimed_at=None, verification=None, verified=False)


def with_claim_saved(case: Case) -> Case:
    """Saves the claimed fix for undo, before a merge or a relapse. A save from before a merge is kept."""
    saved, now = case.earlier_claim, case.progress
    if now.claimed_at is None or (
        saved and saved.claimed_at == now.claimed_at and set(saved.tests) < set(now.tests)
    ):
        return case
    return replace(case, earlier_claim=now)
