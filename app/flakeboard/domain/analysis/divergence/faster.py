"""`faster`: a test passes in a small fraction of the time on one side, as if it left early."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, changes, median
from flakeboard.domain.analysis.divergence.contrast import Pair, contrast_lately
from flakeboard.domain.analysis.divergence.sides import Sides
from flakeboard.domain.analysis.run_speed import SHORTEST
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.findings import Divergence, DivergenceKind
from flakeboard.domain.wording import duration

# Machines differ by more than their overall speed, in disks, cores and caches, but not by this much.
TIMES_FASTER = 5
# A test that sleeps is as slow on a fast machine, so the clock itself has to show a difference too.
TIMES_FASTER_BY_THE_CLOCK = 2
# Where too few tests are timed to tell the machines' speeds.
TIMES_FASTER_UNADJUSTED = 20
# Below this, on the slow side, a difference is noise.
LEAST_SECONDS = 0.05
# The steps to which runners round durations.
RESOLUTIONS = (1.0, 0.1, 0.01, 0.001)
# A test is bound by waiting if its time follows that of its runs less than this, by a clear margin.
FOLLOWS_SPEED = 0.5
STANDARD_ERRORS = 3
SPEED_SPREAD = 1.2


@dataclass(frozen=True, slots=True)
class _Times:
    seconds: Floats
    clock: Floats  # logarithms, with each zero raised to what it may have been rounded from
    adjusted: Floats  # for the speed of the run; NaN where that is unknown


def faster(sides: Sides, series: Series) -> list[Divergence]:
    timeline, run_speed, upload = sides.timeline, sides.run_speed, series.upload
    seconds = series.seconds.astype(np.float64)
    clock = np.log(np.maximum(seconds, _resolution(sides, series)))
    slowness = np.where(
        np.isnan(run_speed.slowness[upload]), run_speed.machine[upload], run_speed.slowness[upload]
    )
    # In a local run of a few tests, the first one pays for the set-up that a whole suite spreads thin.
    slow = clock - np.nan_to_num(slowness) > run_speed.usual[timeline.slot[series.test]]
    pays = timeline.local[upload] & ~sides.whole[upload] & (series.start == 0) & slow
    eligible = series.passed & (seconds >= 0) & sides.timed[upload] & ~pays
    eligible &= changes(timeline.run[upload], series.variant)
    return contrast_lately(
        timeline, upload, eligible, partial(_rule, _Times(seconds, clock, clock - slowness))
    )


def _resolution(sides: Sides, series: Series) -> Floats:
    """For each zero, the coarsest step that the durations of its upload could have been rounded to."""
    steps = np.full(len(series), SHORTEST)
    zeros = np.flatnonzero((series.seconds == 0) & series.passed & sides.timed[series.upload])
    if len(zeros):
        seconds = np.nan_to_num(sides.timeline.attempts[series.upload[zeros[-1]]].seconds).astype(np.float64)
        fits = (
            step for step in RESOLUTIONS if np.abs(seconds - np.round(seconds / step) * step).max() < 1e-4
        )
        steps[zeros] = next(fits, SHORTEST)
    return steps


def _rule(times: _Times, pair: Pair) -> Divergence | None:
    quick, slow = median(times.seconds[pair.here]), median(times.seconds[pair.there])
    if slow < LEAST_SECONDS or (logs := _decisive(times, pair)) is None:
        return None
    brief: Flags = logs < (median(logs[pair.here]) + median(logs[pair.there])) / 2
    if not pair.stands(brief):
        return None
    here, there = pair.where
    number, runs, *_ = pair.counts(brief)
    summary = (
        f"Passes in {duration(quick)} {here} ({number:,} of {runs:,} runs) against {duration(slow)} {there}, "
        "far more than the machines' speeds explain."
    )
    return pair.with_typical(pair.divergence(DivergenceKind.FASTER, brief, summary), quick, slow)


def _decisive(times: _Times, pair: Pair) -> Floats | None:
    """The measure of time by which `here` is far faster, if there is one."""

    def gain(logs: Floats) -> float:
        return math.exp(median(logs[pair.there]) - median(logs[pair.here]))

    by_the_clock = gain(times.clock)
    if by_the_clock < TIMES_FASTER_BY_THE_CLOCK:
        return None
    known = ~np.isnan(times.adjusted)
    if not (known & pair.here).any() or not (known & pair.there).any():
        return times.clock if by_the_clock >= TIMES_FASTER_UNADJUSTED else None
    adjusted = np.where(known, times.adjusted, times.clock)
    if gain(adjusted) >= TIMES_FASTER:
        return adjusted
    waits = by_the_clock >= TIMES_FASTER and _waits(times, known & pair.there)
    return times.clock if waits else None


def _waits(times: _Times, rows: Flags) -> bool:
    """Whether the test is shown to take as long in fast runs as in slow ones."""
    clock, slowness = times.clock[rows], (times.clock - times.adjusted)[rows]
    # Some of the measured speed is noise, which would make any test seem to ignore it.
    if len(clock) <= 2 or slowness.std() < math.log(SPEED_SPREAD):
        return False
    clock, slowness = clock - clock.mean(), slowness - slowness.mean()
    slope = (clock @ slowness) / (slowness @ slowness)
    error = math.sqrt(((clock - slope * slowness) ** 2).sum() / (len(clock) - 2) / (slowness @ slowness))
    return bool(slope + STANDARD_ERRORS * error < FOLLOWS_SPEED)
