"""What the analysis says of one test. Plain values, stored as JSON and shown on pages as they are."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from flakeboard.domain.origin import Env, Origin


class Verdict(StrEnum):
    FLAKY = "flaky"
    BROKEN = "broken"
    SUSPECT = "suspect"
    STABLE = "stable"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    ASYNC_WAIT = "async_wait"
    CONCURRENCY = "concurrency"
    TEST_ORDER = "test_order"
    SHARED_LIVE_STATE = "shared_live_state"
    LIVE_DATA = "live_data"
    RESOURCES = "resources"
    NETWORK = "network"
    TIME = "time"
    RANDOMNESS = "randomness"
    ENVIRONMENT = "environment"
    INFRASTRUCTURE = "infrastructure"
    PRODUCT_BUG = "product_bug"
    OTHER = "other"


class DivergenceKind(StrEnum):
    FAILS = "fails"
    SKIPPED = "skipped"
    MISSING = "missing"
    FASTER = "faster"
    HOLLOW = "hollow"


class ClueKind(StrEnum):
    LOAD = "load"
    TIME_OF_DAY = "time_of_day"
    HOST = "host"
    VARIANT = "variant"
    STICKY = "sticky"
    TOGETHER = "together"
    ORDER = "order"


class HazardKind(StrEnum):
    WRITES_LIVE_STATE = "writes_live_state"
    READS_LIVE_STATE = "reads_live_state"
    LEAKS_STATE = "leaks_state"
    SHARED_SERVER = "shared_server"


class Standing(StrEnum):
    """Whether an execution says anything about flakiness and, if not, why it was set aside."""

    COUNTED = "counted"
    OUTAGE = "outage"
    WORK_IN_PROGRESS = "work_in_progress"  # a dirty tree or an unmerged branch
    REGRESSION = "regression"  # code on which the test was broken, stale branches included
    ALWAYS_FAILS_HERE = "always_fails_here"  # a variant or a machine on which it never passes


STRIP_LENGTH = 30


class Mark(StrEnum):
    """One execution in a strip of history."""

    PASSED = "p"
    FAILED = "f"
    PASSED_ON_RETRY = "r"
    SKIPPED = "s"
    SET_ASIDE = "x"  # failed, but not as a flake: an outage or work in progress


@dataclass(frozen=True, slots=True)
class Share:
    """`count` of `runs`, with a 95% interval for the true share."""

    count: int
    runs: int
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class FlakeRate:
    """The chance that a first attempt fails when the code is good, with a 95% interval."""

    value: float
    low: float
    high: float
    failures: int
    runs: int
    set_aside: int


@dataclass(frozen=True, slots=True)
class RecentRate:
    """The chance that the next first attempt fails on good code, beside the counts of the latest runs."""

    value: float
    failures: int
    runs: int


@dataclass(frozen=True, slots=True)
class VariantRate:
    variant: str
    recent: RecentRate
    failures: int  # in the whole window
    runs: int


@dataclass(frozen=True, slots=True)
class Onset:
    """When a test began to flake, or to flake clearly more."""

    at: datetime  # of the first failure
    last_good: str | None  # it very likely began after this commit
    first_bad: str | None
    before: Share
    since: Share


@dataclass(frozen=True, slots=True)
class Impact:
    red_runs: int = 0  # in CI, and not red anyway
    retries: int = 0
    seconds_lost: float = 0.0
    score: float = 0.0  # for ranking only: the window's cost at the recent rate, a red CI run being 1


@dataclass(frozen=True, slots=True)
class ByRun:
    """What each run adds to a total."""

    runs: tuple[int, ...] = ()
    amounts: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class CountedRuns:
    """The runs behind a test's impact and its breakage, so that each figure can open what it counts."""

    red: tuple[int, ...] = ()
    retries: ByRun = ByRun()
    seconds_lost: ByRun = ByRun()
    streak: ByRun = ByRun()


@dataclass(frozen=True, slots=True)
class TrendPoint:
    start: datetime
    failures: int
    runs: int


@dataclass(frozen=True, slots=True)
class Divergence:
    """How a test differs between CI and local. The shares count the runs in which `kind` was true."""

    kind: DivergenceKind
    side: Env
    summary: str
    ci: Share
    local: Share
    hosts: tuple[str, ...] = ()  # set where only these machines of `side` are affected
    ci_typical: float | None = None  # seconds for `faster`, assertions for `hollow`
    local_typical: float | None = None
    p_value: float | None = None
    uploads: tuple[int, ...] = ()  # the latest uploads that show it


@dataclass(frozen=True, slots=True)
class RunCondition:
    """The load or the hours that a clue names, for checking later runs against. Only one of them is set."""

    slowdown: float | None = None  # the other tests ran at least so many times slower than usual
    busy: float | None = None  # other processes took at least this share of the machine
    hours: tuple[int, ...] = ()  # in which the run started, in order
    local_time: bool = False  # the hours are those of the machine's clock, and not of UTC

    def met_by(self, origin: Origin, slowdown: float | None) -> bool:
        """A run whose start or load is unknown does not meet it."""
        if self.slowdown is not None:
            return (slowdown or 0) >= self.slowdown
        if self.busy is not None:
            return (origin.load or 0) >= self.busy
        start = origin.started_at
        return start is not None and (start if self.local_time else start.astimezone(UTC)).hour in self.hours

    def __str__(self) -> str:
        if self.slowdown is not None:
            return f"when the other tests ran at least {self.slowdown:g} times slower than usual"
        if self.busy is not None:
            return f"when other processes took at least {self.busy:.0%} of the machine"
        clock = "local time" if self.local_time else "UTC"
        return f"started between {self.hours[0]:02}:00 and {(self.hours[-1] + 1) % 24:02}:00 {clock}"


@dataclass(frozen=True, slots=True)
class Clue:
    kind: ClueKind
    summary: str
    cause: Cause
    experiment: str
    usual_fix: str
    within: Share  # failures under the condition that the clue names
    outside: Share
    p_value: float
    condition: str = ""  # the host, variant or hours
    tests: tuple[int, ...] = ()  # the companions for `together`, the suspects for `order`
    uploads: tuple[int, ...] = ()  # the latest uploads that show it
    run_condition: RunCondition | None = None  # for `load` and `time_of_day`


@dataclass(frozen=True, slots=True)
class Hazard:
    kind: HazardKind
    summary: str
    resource: str
    uploads: tuple[int, ...] = ()  # the latest uploads that show it


@dataclass(frozen=True, slots=True)
class Breakage:
    variant: str
    failures: int
    since: datetime
    last_good: str | None
    first_bad: str | None
    from_outside: bool = False  # it began on code that had passed


# Never changed, but not frozen: a pass makes tens of thousands, and freezing triples the cost.
@dataclass(slots=True, unsafe_hash=True)
class FailedExecution:
    """An execution whose first attempt failed, and what the analysis made of it."""

    upload: int
    variant: str
    signature: int
    standing: Standing


@dataclass(frozen=True, slots=True)
class Assessment:
    verdict: Verdict
    reason: str
    flake_rate: FlakeRate | None = None
    impact: Impact = field(default_factory=Impact)
    trend: tuple[TrendPoint, ...] = ()
    divergences: tuple[Divergence, ...] = ()
    clues: tuple[Clue, ...] = ()  # best first
    hazards: tuple[Hazard, ...] = ()
    breakage: Breakage | None = None
    failures: tuple[FailedExecution, ...] = ()  # the latest few hundred, oldest first
    recent_ci: str = ""  # the latest 30 `Mark`s, oldest first
    recent_local: str = ""
    last_failed_at: datetime | None = None
    last_run_at: datetime | None = None
    stopped_running: bool = False  # absent for far longer than it usually is
    recent_rate: RecentRate | None = None  # None without a counted failure, like `variants`
    variants: tuple[VariantRate, ...] = ()  # those that still run it, worst first
    worst_variant: VariantRate | None = None  # set where the test's own rate would hide it
    stopped_variants: tuple[str, ...] = ()  # in which it failed, and no longer runs
    onset: Onset | None = None
    stopped_flaking: bool = False  # it was flaky, and has passed for too long since for that to be luck
    counted: CountedRuns = CountedRuns()
