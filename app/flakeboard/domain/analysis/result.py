"""What one pass of the analysis says of a whole project."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import Floats
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.findings import Assessment, ByRun, Standing
from flakeboard.domain.history import Upload
from flakeboard.domain.parsed_reports import Outcome


# Never changed, but not frozen: a case asks for thousands, and freezing triples the cost.
@dataclass(slots=True)
class Execution:
    """One first attempt of a test, with its retries."""

    upload: Upload
    variant: str
    first: Outcome
    last: Outcome
    signatures: tuple[int, ...]  # of its failed attempts, in order
    seconds: float | None  # of the last attempt
    assertions: int | None
    standing: Standing


@dataclass(frozen=True, slots=True)
class Tallies:
    """Attempts in the window, for every test that has any, or a result that a cache restored."""

    test: NDArray[np.int32]  # ascending
    counts: NDArray[np.int32]  # [test, env: ci then local, `Outcome`]
    cached: NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Outage:
    upload: int
    run: int
    failed: int
    tests: int
    signature: int | None  # the commonest
    summary: str
    marked: bool  # by a person


@dataclass(frozen=True, slots=True)
class Day:
    """One UTC day of CI runs. Only the time lost includes local runs, as a test's does."""

    day: date
    runs: int
    flaky_runs: int  # in which some flake failed, whether or not a retry hid it
    red_runs: int  # red through flakes alone
    seconds_lost: float
    flaky_run_ids: tuple[int, ...] = ()  # the runs behind the two counts
    red_run_ids: tuple[int, ...] = ()
    lost: ByRun = field(default_factory=ByRun)


@dataclass(frozen=True, slots=True)
class Overview:
    """The part of a pass that is about no single test. Stored as JSON."""

    ci_runs: int = 0
    local_runs: int = 0
    default_branch: str | None = None  # as used: the setting, or else the best guess
    outages: tuple[Outage, ...] = ()
    days: tuple[Day, ...] = ()
    divergence_advice: str | None = None  # set when a side has too little data to compare


@dataclass(frozen=True, slots=True)
class Analysis:
    timeline: Timeline
    # Only tests that failed, diverge or stopped running. `assess_quiet` tells the others from their tally.
    assessments: Mapping[int, Assessment]
    tallies: Tallies
    overview: Overview
    executions: Callable[[Iterable[int]], Mapping[int, Sequence[Execution]]]  # of any tests, oldest first
    slowdown: Floats  # by row: how many times slower than usual it ran, or NaN
