"""Tests, their failures and their attachments, as the API shows them."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.findings import Cause, ClueKind, DivergenceKind, HazardKind, Verdict
from flakeboard.domain.origin import Env
from flakeboard.wire.uploads import AttemptCounts


@dataclass(frozen=True)
class Attachment:
    """`url` is the path that downloads it. `command` opens a Playwright trace, and is otherwise null."""

    name: str
    url: str
    size: int
    media_type: str
    command: str | None


@dataclass(frozen=True)
class Room:
    """The most bytes that an upload's next file may have, and a sentence about the limit that says so."""

    bytes: int
    limit: str


@dataclass(frozen=True)
class MissingAttachments:
    """The paths that an upload's failed attempts name, and that have no file yet."""

    paths: list[str]
    room: Room


@dataclass(frozen=True)
class FlakeRate:
    """The chance that a first attempt fails when the code is good, with a 95% interval."""

    value: float
    low: float
    high: float
    failures: int
    runs: int
    set_aside: int


@dataclass(frozen=True)
class Share:
    """`count` of `runs`, with a 95% interval for the true share."""

    count: int
    runs: int
    low: float
    high: float


@dataclass(frozen=True)
class VariantRate:
    """`failures` and `runs` are of the whole window. `variant` is empty for runs that name none."""

    variant: str
    recent_rate: float
    recent_failures: int
    recent_runs: int
    failures: int
    runs: int


@dataclass(frozen=True)
class Onset:
    """When it began to flake, or to flake clearly more: after the commit `last_good`, and by `first_bad`."""

    at: datetime
    last_good: str | None
    first_bad: str | None
    before: Share
    since: Share


@dataclass(frozen=True)
class Impact:
    red_runs: int
    retries: int
    seconds_lost: float
    score: float


@dataclass(frozen=True)
class TrendPoint:
    start: datetime
    failures: int
    runs: int


@dataclass(frozen=True)
class Divergence:
    kind: DivergenceKind
    side: Env
    summary: str
    ci: Share
    local: Share
    hosts: list[str]


@dataclass(frozen=True)
class Clue:
    """`within` and `outside` count failures under the condition that the clue names, and otherwise."""

    kind: ClueKind
    summary: str
    cause: Cause
    experiment: str
    usual_fix: str
    within: Share
    outside: Share
    tests: list[int]


@dataclass(frozen=True)
class Hazard:
    kind: HazardKind
    summary: str
    resource: str


@dataclass(frozen=True)
class Breakage:
    """`last_good` and `first_bad` are commits. `variant` is empty for runs that name none."""

    variant: str
    since: datetime
    last_good: str | None
    first_bad: str | None
    from_outside: bool


@dataclass(frozen=True)
class TestReference:
    id: int
    suite: str
    classname: str
    name: str
    file: str | None


@dataclass(frozen=True)
class SuggestedRename:
    old: TestReference
    new: TestReference
    reason: str


@dataclass(frozen=True)
class Test(TestReference):
    """All counts are of the project's window.

    `recent_rate` is the chance that its next first attempt fails on good code, weighted towards recent runs.
    It is null, like its counts, for a test with no counted failure. `variants` has the worst first.
    """

    verdict: Verdict
    reason: str
    attempts: AttemptCounts
    ci_attempts: AttemptCounts
    local_attempts: AttemptCounts
    flake_rate: FlakeRate | None
    recent_rate: float | None
    recent_failures: int | None
    recent_runs: int | None
    variants: list[VariantRate]
    stopped_variants: list[str]
    onset: Onset | None
    stopped_flaking: bool
    impact: Impact
    trend: list[TrendPoint]
    breakage: Breakage | None
    divergences: list[Divergence]
    clues: list[Clue]
    hazards: list[Hazard]
    case: int | None
    owners: list[str]


@dataclass(frozen=True)
class FailedAttempt:
    upload: int
    retry: int
    signature: int
    signature_text: str
    type: str
    message: str
    text: str
    output: str
    attachments: list[Attachment]
