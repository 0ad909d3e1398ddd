"""A quick look at every test, which nominates the few that the rules should examine.

It works on means, and is looser than any rule, so it decides nothing.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, distinct, unique
from flakeboard.domain.analysis.cache import Batch
from flakeboard.domain.analysis.divergence.faster import LEAST_SECONDS
from flakeboard.domain.analysis.divergence.sides import AMPLE_RUNS, LEAST_RUNS, Sides
from flakeboard.domain.analysis.run_speed import log_seconds
from flakeboard.domain.analysis.summaries import PASSED, SKIPPED
from flakeboard.domain.analysis.timeline import CACHED, Timeline
from flakeboard.domain.findings import DivergenceKind

ADJUSTED_GAP, CLOCK_GAP = math.log(2.5), math.log(1.4)
ASSERTION_GAP = 0.01


@dataclass(frozen=True, slots=True)
class Nominees:
    by_kind: dict[DivergenceKind, Flags]  # by slot
    compared: dict[DivergenceKind, int]  # how many tests could have shown each kind


def screen(sides: Sides) -> Nominees:
    timeline = sides.timeline
    counts = timeline.counts[timeline.tests]
    in_ci, locally = counts[:, :, :CACHED].sum(axis=2).T
    on_both = (in_ci > 0) & (locally > 0)
    skips = counts[:, :, SKIPPED].sum(axis=1)
    skipped = on_both & (skips >= LEAST_RUNS) & (skips < in_ci + locally)
    ci_assertions = _mean_assertions(timeline, "CI", sides.sound & ~timeline.local)
    missing = (in_ci == 0) & (counts[:, 0, CACHED] == 0) & (locally >= LEAST_RUNS)
    faster = _differs_in_time(sides, _latest(sides, sides.timed & ~timeline.local))
    hollow = np.zeros(len(timeline.tests), np.bool_)

    local = sides.sound & timeline.local
    firsts = np.flatnonzero(local)[np.unique(timeline.place[local], return_index=True)[1]].tolist()
    machines = {timeline.place_name(row): local & (timeline.place == timeline.place[row]) for row in firsts}
    for name, group in ({"local": local} | machines).items():
        if distinct(timeline.run[group]) < LEAST_RUNS:
            continue
        if distinct(timeline.run[group & sides.whole]) >= LEAST_RUNS:
            missing |= ~_present(timeline, group) & (in_ci >= LEAST_RUNS)
        faster |= _differs_in_time(sides, _latest(sides, group & sides.timed))
        hollow |= np.abs(_mean_assertions(timeline, name, group) - ci_assertions) >= ASSERTION_GAP

    missing[missing] = timeline.recurring(timeline.tests[missing])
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
                (on_both & (faster | (sides.run_speed.usual >= math.log(LEAST_SECONDS)))).sum()
            ),
            DivergenceKind.HOLLOW: int(hollow.sum()),
        },
    )


def _latest(sides: Sides, uploads: Flags) -> Ints:
    """Those since the start of their latest few runs of the whole suite."""
    run = sides.timeline.run
    whole = unique(run[uploads & sides.whole])
    return np.flatnonzero(uploads & (run >= (whole[-AMPLE_RUNS] if len(whole) > AMPLE_RUNS else 0)))


def _present(timeline: Timeline, uploads: Flags) -> Flags:
    """By slot, whether the places and variants of these uploads have ever held the test."""
    held = np.zeros(len(timeline.slot), np.bool_)
    for peers in unique(timeline.peers[uploads]).tolist():
        held[timeline.totals[peers].tests] = True
    return held[timeline.tests]


def _differs_in_time(sides: Sides, rows: Ints) -> Flags:
    passes, logs, slowness = np.zeros((3, len(sides.timeline.tests)))
    machine = np.nan_to_num(sides.run_speed.machine)
    for batch in sides.timeline.attempts.batches(rows):
        timed, seconds = log_seconds(batch)
        slots = sides.timeline.slot.take(batch.test[timed])
        np.add.at(passes, slots, 1.0)
        np.add.at(logs, slots, seconds)
        np.add.at(slowness, slots, batch.spread(machine)[timed])
    clock = logs / np.maximum(passes, 1) - sides.run_speed.usual
    adjusted = clock - slowness / np.maximum(passes, 1)
    slower = sides.run_speed.usual + np.maximum(clock, 0)
    same_way = (np.abs(adjusted) >= ADJUSTED_GAP) & (clock * np.sign(adjusted) >= CLOCK_GAP)
    stark = same_way | (np.abs(clock) >= 2 * ADJUSTED_GAP)
    differs: Flags = (passes >= LEAST_RUNS) & stark & (slower >= math.log(LEAST_SECONDS / 2))
    return differs


def _mean_assertions(timeline: Timeline, name: Hashable, uploads: Flags) -> Floats:
    uploads = uploads & timeline.contents["has_assertions"]
    passes, assertions = timeline.total(("assertions", name), uploads, 2, _assertions)
    means: Floats = np.where(passes > 0, assertions / np.maximum(passes, 1), np.nan)
    return means


def _assertions(batch: Batch) -> list[tuple[Ints, Ints | int]]:
    assertions = np.concatenate([each.assertions for each in batch.attempts if each.assertions is not None])
    counted = (batch.outcome == PASSED) & (assertions >= 0)
    return [(batch.test[counted], 1), (batch.test[counted], assertions[counted])]
