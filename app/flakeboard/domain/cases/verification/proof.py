"""The stored state of a claimed fix: the baseline before it, and the clean runs since."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from flakeboard.domain.findings import RunCondition
from flakeboard.domain.origin import Env

# Past this, a hunt or closing by hand serves better than waiting.
LONG_WAIT = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Place:
    env: Env
    variant: str | None = None  # None for any


@dataclass(frozen=True, slots=True)
class SuiteContext:
    """The kind of run in which a test failed. A pass counts for a fix only in the same kind."""

    shuffled: bool = False
    fewest_tests: int = 1
    in_order: bool = False  # its reports all gave the order in which the tests ran
    run_conditions: tuple[RunCondition, ...] = ()  # of its `load` and `time_of_day` clues


@dataclass(frozen=True, slots=True)
class Conditions:
    """Where a finding showed, and so the only places where its absence means anything."""

    places: tuple[Place, ...] = ()  # empty for anywhere
    ci_hosts: tuple[str, ...] = ()  # empty for any
    local_hosts: tuple[str, ...] = ()
    company: SuiteContext = SuiteContext()  # the stored and public spelling of `suite`

    @property
    def suite(self) -> SuiteContext:
        return self.company

    def include(self, env: Env, variant: str, host: str | None) -> bool:
        hosts = self.ci_hosts if env is Env.CI else self.local_hosts
        if hosts and host not in hosts:
            return False
        return not self.places or any(p.env is env and p.variant in (None, variant) for p in self.places)

    def __str__(self) -> str:
        sides = []
        for env, words, hosts in ((Env.CI, "in CI", self.ci_hosts), (Env.LOCAL, "locally", self.local_hosts)):
            if here := [place for place in self.places if place.env is env]:
                variants = ", ".join(place.variant for place in here if place.variant)
                sides.append(
                    words
                    + (f" ({variants})" if variants else "")
                    + (f" on {', '.join(hosts)}" if hosts else "")
                )
        kinds = [*["shuffled"] * self.suite.shuffled, *map(str, self.suite.run_conditions)]
        return ", ".join([" or ".join(sides) or "anywhere", *kinds])


@dataclass(frozen=True, slots=True)
class Baseline:
    """How one test function, over its parametrisations, behaved before the fix."""

    topic: str
    tests: tuple[int, ...]
    failures: int  # runs in which the finding showed
    runs: int
    conditions: Conditions
    failing_tests: tuple[int, ...] = ()
    signatures: tuple[int, ...] = ()
    any_signature: bool = False  # its failures vary so much that any signature is a relapse
    in_streaks: bool = False  # each streak is counted as one failure in one run
    suspects: tuple[int, ...] = ()  # of an `order` clue, which fades as clean runs come in
    since: datetime | None = None  # the first and last runs that were looked at
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class FixLocation:
    """What the runs have shown of a fix. Kept, because the runs that showed it leave the window."""

    seen_at: datetime | None = None
    landed_at: datetime | None = None  # on the default branch
    pull_requests: tuple[int, ...] = ()  # that carried it there
    ambiguous: bool = False  # a short hash that fits several commits


class Uncounted(StrEnum):
    """Why a run since the fix proves nothing."""

    WITHOUT_FIX = "without_fix"
    OTHER_CONDITIONS = "other_conditions"
    WITHOUT_SUITE = "without_suite"
    NOT_SHUFFLED = "not_shuffled"
    BEFORE_POLLUTER = "before_polluter"
    WITHOUT_LOAD = "without_load"
    OTHER_HOURS = "other_hours"
    SKIPPED = "skipped"
    CACHED = "cached"
    HOLLOW = "hollow"
    OUTAGE = "outage"
    NOT_OBSERVED = "not_observed"
    OTHER_FAILURE = "other_failure"
    BEFORE_DOUBT = "before_doubt"  # the count began again at a failure on unfinished work


@dataclass(frozen=True, slots=True)
class Check:
    """The progress of one test function: that of its parametrisation with the fewest clean runs."""

    record: Baseline
    needed: int | None  # None where nothing failed before the fix, so no number of runs would do
    clean: int
    slowest_test: int
    uncounted: dict[Uncounted, int] = field(default_factory=dict)
    wait_seconds: float | None = None
    replayed: bool = False  # replays of a hunt have proven it, so it needs no runs
    # By test, when each clean run started, in seconds since 1970: a count may take longer than the window.
    clean_times: dict[int, tuple[int, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ReplayProgress:
    hunt: int  # that reproduced the failure
    needed: int
    clean: int
    without_fix: int = 0  # passes of code that is not known to hold the fix
    other_conditions: int = 0  # passes without the load, or outside the hours, that a clue names


@dataclass(frozen=True, slots=True)
class Verification:
    checks: tuple[Check, ...]  # the furthest from done first
    fix: FixLocation
    note: str  # where things stand, in a sentence or two
    replays: ReplayProgress | None = None
    new_signatures: tuple[int, ...] = ()
    checksum: int = 0  # of all that it was worked out from
    cache_advice: str = ""  # how to get real runs, if a cache is holding the count back

    @property
    def needed(self) -> int | None:
        return self.checks[0].needed

    @property
    def clean(self) -> int:
        return self.checks[0].clean

    @property
    def signatures(self) -> set[int]:
        """The ways of failing that the fix is meant to end."""
        return {signature for check in self.checks for signature in check.record.signatures}

    @property
    def wait_seconds(self) -> float | None:
        """At the recent pace of runs. None where some check has no pace to go by."""
        waits = [check.wait_seconds for check in self.checks if check.needed is not None]
        known = [wait for wait in waits if wait is not None]
        return max(known) if known and len(known) == len(waits) else None

    @property
    def long_wait(self) -> bool:
        return self.wait_seconds is None or self.wait_seconds > LONG_WAIT.total_seconds()
