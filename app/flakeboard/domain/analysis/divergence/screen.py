"""A quick look at every test, which nominates the few that the rules should examine.

It works on means, and is looser than any rule, so it decides nothing.
"""

import math
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, distinct
from flakeboard.domain.analysis.census import PASSED, SKIPPED, Census, recurring
from flakeboard.domain.analysis.divergence.faster import LEAST_SECONDS
from flakeboard.domain.analysis.divergence.sides import AMPLE_RUNS, LEAST_RUNS, Sides
from flakeboard.domain.analysis.pace import timed_passes
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.findings import DivergenceKind
from flakeboard.domain.history import Integers, presence

ADJUSTED_GAP, CLOCK_GAP = math.log(2.5), math.log(1.4)
ASSERTION_GAP = 0.01


@dataclass(frozen=True, slots=True)
class Nominees:
    by_kind: dict[DivergenceKind, Flags]  # by slot
    compared: dict[DivergenceKind, int]  # how many tests could have shown each kind


def screen(sides: Sides, census: Census) -> Nominees:
    timeline = sides.timeline
    in_ci, locally = census.counts.sum(axis=2).T
    on_both = (in_ci > 0) & (locally > 0)
    skips = census.counts[:, :, SKIPPED].sum(axis=1)
    skipped = on_both & (skips >= LEAST_RUNS) & (skips < in_ci + locally)
    ci_assertions = _mean_assertions(timeline, np.flatnonzero(sides.sound & ~timeline.local))
    missing = (in_ci == 0) & (locally >= LEAST_RUNS)
    if missing.any():
        missing &= ~_present(timeline, np.flatnonzero(~timeline.local))
    faster = _differs_in_time(sides, _latest(sides, sides.timed & ~timeline.local))
    hollow = np.zeros(len(timeline.tests), np.bool_)

    local = sides.sound & timeline.local
    for group in (local, *(local & (timeline.place == place) for place in np.unique(timeline.place[local]))):
        if distinct(timeline.run[group]) < LEAST_RUNS:
            continue
        rows = np.flatnonzero(group)
        if distinct(timeline.run[group & sides.whole]) >= LEAST_RUNS:
            missing |= ~_present(timeline, rows) & (in_ci >= LEAST_RUNS)
        faster |= _differs_in_time(sides, _latest(sides, group & sides.timed))
        hollow |= np.abs(_mean_assertions(timeline, rows) - ci_assertions) >= ASSERTION_GAP

    missing = recurring(timeline, missing)
    return Nominees(
        by_kind={
            DivergenceKind.SKIPPED: skipped,
            DivergenceKind.MISSING: missing,
            DivergenceKind.FASTER: faster,
            DivergenceKind.HOLLOW: hollow,
        },
        compared={
            DivergenceKind.SKIPPED: int(skipped.sum()),
            DivergenceKind.MISSING: int(missing.sum()),
            DivergenceKind.FASTER: int(
                (on_both & (faster | (sides.pace.usual >= math.log(LEAST_SECONDS)))).sum()
            ),
            DivergenceKind.HOLLOW: int(hollow.sum()),
        },
    )


def _latest(sides: Sides, uploads: Flags) -> Ints:
    """Those since the start of their latest few runs of the whole suite."""
    run = sides.timeline.run
    whole = np.unique(run[uploads & sides.whole])
    return np.flatnonzero(uploads & (run >= (whole[-AMPLE_RUNS] if len(whole) > AMPLE_RUNS else 0)))


def _present(timeline: Timeline, rows: Ints) -> Flags:
    columns: list[Integers] = [timeline.attempts[row].test for row in rows.tolist()]
    columns += [timeline.cached[row] for row in rows.tolist() if row in timeline.cached]
    return np.isin(timeline.tests, np.flatnonzero(presence(columns)))


def _differs_in_time(sides: Sides, rows: Ints) -> Flags:
    passes, logs, slowness = np.zeros((3, len(sides.timeline.tests)))
    machine = np.nan_to_num(sides.pace.machine)
    for batch in sides.timeline.batches(rows):
        slots, (timed, seconds) = sides.timeline.slot.take(batch.test), timed_passes(batch)
        np.add.at(passes, slots, timed)
        np.add.at(logs, slots, seconds)
        np.add.at(slowness, slots, batch.spread(machine) * timed)
    clock = logs / np.maximum(passes, 1) - sides.pace.usual
    adjusted = clock - slowness / np.maximum(passes, 1)
    slower = sides.pace.usual + np.maximum(clock, 0)
    same_way = (np.abs(adjusted) >= ADJUSTED_GAP) & (clock * np.sign(adjusted) >= CLOCK_GAP)
    stark = same_way | (np.abs(clock) >= 2 * ADJUSTED_GAP)
    differs: Flags = (passes >= LEAST_RUNS) & stark & (slower >= math.log(LEAST_SECONDS / 2))
    return differs


def _mean_assertions(timeline: Timeline, rows: Ints) -> Floats:
    passes, assertions = np.zeros((2, len(timeline.tests)))
    for row in rows.tolist():
        attempts = timeline.attempts[row]
        if attempts.assertions is not None:
            counted = (attempts.outcome == PASSED) & (attempts.assertions >= 0)
            slots = timeline.slot.take(attempts.test[counted])
            np.add.at(passes, slots, 1.0)
            np.add.at(assertions, slots, attempts.assertions[counted].astype(np.float64))
    means: Floats = np.where(passes > 0, assertions / np.maximum(passes, 1), np.nan)
    return means
