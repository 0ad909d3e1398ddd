"""A case as the API shows it."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.cases.case import EventKind, Fold, Resolution, Stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.cases.verification.proof import Uncounted
from flakeboard.domain.findings import Cause
from flakeboard.domain.origin import Env
from flakeboard.wire.tests import Impact, Share, TestReference


@dataclass(frozen=True)
class CaseTest(TestReference):
    """A test, with the finding that put it in the case."""

    kind: FindingKind
    side: Env | None
    resource: str | None


@dataclass(frozen=True)
class Place:
    """`variant` is empty for runs that name none, and null for any."""

    env: Env
    variant: str | None


@dataclass(frozen=True)
class RunCondition:
    """The least `slowdown` of the other tests, the least `busy` share, or the `hours` of the start."""

    slowdown: float | None
    busy: float | None
    hours: list[int]
    local_time: bool


@dataclass(frozen=True)
class Company:
    """Whether a clean run must be shuffled, how many tests it must hold, and its load and hours."""

    shuffled: bool
    fewest_tests: int
    run_conditions: list[RunCondition]


@dataclass(frozen=True)
class Conditions:
    """Where a clean run counts. An empty list allows any."""

    places: list[Place]
    ci_hosts: list[str]
    local_hosts: list[str]
    company: Company


@dataclass(frozen=True)
class Check:
    """The progress of one test function. It had `failures` in `runs` before the fix.

    With `replayed`, replays of a hunt have proven it and it needs no more runs. Where there are `suspects`,
    a pass counts only after one of those tests.
    """

    tests: list[int]
    failures: int
    runs: int
    conditions: Conditions
    suspects: list[int]
    needed: int | None
    clean: int
    uncounted: dict[Uncounted, int]
    replayed: bool


@dataclass(frozen=True)
class ReplayProgress:
    """Clean replays of a hunt's recipe. They prove a fix for the function that was hunted."""

    hunt: int
    needed: int
    clean: int
    without_fix: int


@dataclass(frozen=True)
class Verification:
    """`needed` and `clean` are of the check that is furthest from done. With no failure, `needed` is null."""

    needed: int | None
    clean: int
    note: str
    wait_seconds: float | None
    fix_seen_at: datetime | None
    fix_landed_at: datetime | None
    checks: list[Check]
    replays: ReplayProgress | None


@dataclass(frozen=True)
class RefutedHypothesis:
    hypothesis: str
    why: str
    at: datetime
    fix_commit: str | None
    fix_pull_request: int | None
    upload: int | None


@dataclass(frozen=True)
class Link:
    url: str
    label: str


@dataclass(frozen=True)
class Decision:
    question: str
    options: list[str]
    owner: str
    asked_at: datetime
    asked_by: str | None
    answer: str | None
    answered_at: datetime | None
    answered_by: str | None


@dataclass(frozen=True)
class CaseHunt:
    """A hunt reproduced the failure if `failures` is not 0."""

    id: int
    test: int
    summary: str
    command: str
    failures: int
    runs: int


@dataclass(frozen=True)
class Case:
    """`name` is the `title`, or else made from its tests. `verified` is false when closed by hand.

    `missing_evidence` names the fields that it needs before verification can begin.
    """

    id: int
    version: int
    name: str
    title: str | None
    kind: FindingKind
    stage: Stage
    resolution: Resolution | None
    verified: bool
    reopened: int
    folded: Fold | None
    assignee: str | None
    owners: list[str]
    tests: list[CaseTest]
    headline: str
    share: Share | None
    recent_rate: float | None
    impact: Impact
    clue: str | None
    reproduction: str | None
    failing_run: int | None
    cause: Cause | None
    mechanism: str | None
    hypothesis: str | None
    fix_commit: str | None
    fix_pull_request: int | None
    tried: str | None
    hardening: str | None
    reason: str | None
    duplicate_of: int | None
    missing_evidence: list[str]
    verification: Verification | None
    refuted: list[RefutedHypothesis]
    hunts: list[CaseHunt]
    links: list[Link]
    decisions: list[Decision]
    waiting_on: Decision | None
    opened_at: datetime
    updated_at: datetime
    closed_at: datetime | None
    last_seen_at: datetime | None


@dataclass(frozen=True)
class Edit:
    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class CaseEvent:
    """`text` is Markdown for a comment, and otherwise a plain sentence."""

    kind: EventKind
    text: str
    at: datetime
    actor: str | None
    automatic: bool
    edits: list[Edit]
    upload: int | None
    hunt: int | None
    other_case: int | None
