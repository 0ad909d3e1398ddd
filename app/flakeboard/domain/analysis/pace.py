"""How fast each upload ran, judged by the tests that passed in it."""

import math
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, median
from flakeboard.domain.analysis.batches import Batch
from flakeboard.domain.analysis.census import PASSED, Census
from flakeboard.domain.analysis.timeline import Timeline

# Reports round to the millisecond at best. Zero stands for half of one, and only longer tests tell speed.
SHORTEST = 0.0005
TELLING = 0.005
# The median of fewer tests than this is one test's doing.
LEAST_TESTS = 3


@dataclass(frozen=True, slots=True)
class Pace:
    """All are natural logarithms, and NaN where unknown."""

    usual: Floats  # by slot: the test's mean seconds, in CI if it passes there
    slowness: Floats  # by upload: how many times their usual seconds its tests took
    machine: Floats  # by upload: the usual slowness of its place and variant

    @property
    def load(self) -> Floats:
        """By upload: how many times slower it ran than its place and variant usually do."""
        return self.slowness - self.machine


def timed_passes(batch: Batch) -> tuple[Floats, Floats]:
    """For each attempt, 1 and the log of its seconds if it is a timed pass, and otherwise 0 and 0."""
    timed = (batch.outcome == PASSED) & (batch.seconds >= 0)
    logs = np.log(np.fmax(batch.seconds, SHORTEST)) * timed
    return timed.astype(np.float64), logs.astype(np.float64)


def measure_pace(timeline: Timeline, census: Census, outage: Flags) -> Pace:
    timed = ~outage & (census.seconds > 0)
    in_ci, locally = (_means(timeline, timed & (timeline.local == side)) for side in (False, True))
    usual = np.where(np.isnan(in_ci), locally, in_ci)
    telling = np.full(len(timeline.slot), np.nan, np.float32)
    telling[timeline.tests] = np.where(usual >= math.log(TELLING), np.exp(usual), np.nan)

    slowness = np.full(len(timeline), np.nan)
    for batch in timeline.batches(np.flatnonzero(timed)):
        ratios = np.maximum(batch.seconds, SHORTEST) / telling.take(batch.test)
        places = ((ratios > 0) & (batch.outcome == PASSED)).nonzero()[0]
        ratios = ratios.take(places)
        for row, own in batch.spans(places):
            if own.stop - own.start >= LEAST_TESTS:
                slowness[row] = math.log(median(ratios[own]))

    machine = np.full(len(timeline), np.nan)
    for peers in np.unique(timeline.peers[~np.isnan(slowness)]):
        rows = timeline.peers == peers
        machine[rows] = median(slowness[rows & ~np.isnan(slowness)])
    return Pace(usual, slowness, machine)


def _means(timeline: Timeline, uploads: Flags) -> Floats:
    passes, logs = np.zeros((2, len(timeline.tests)))
    alone = uploads.copy()
    # Uploads that share their column of tests are added up in place, which spares looking each test up.
    for rows in (np.array(rows) for rows in timeline.alike if len(rows) > 1):
        alone[rows], tests = False, timeline.attempts[rows[0]].test
        sums = np.zeros((2, len(tests)))
        for batch in timeline.batches(rows[uploads[rows]]):
            for total, column in zip(sums, timed_passes(batch), strict=True):
                total += column.reshape(-1, len(tests)).sum(axis=0)
        np.add.at(passes, timeline.slot.take(tests), sums[0])
        np.add.at(logs, timeline.slot.take(tests), sums[1])
    for batch in timeline.batches(np.flatnonzero(alone)):
        slots, (timed, seconds) = timeline.slot.take(batch.test), timed_passes(batch)
        np.add.at(passes, slots, timed)
        np.add.at(logs, slots, seconds)
    return np.where(passes > 0, logs / np.maximum(passes, 1), np.nan)
