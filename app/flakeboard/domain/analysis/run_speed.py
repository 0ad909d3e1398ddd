"""How fast each upload ran, judged by the tests that passed in it."""

import math
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, median, rows_where, unique
from flakeboard.domain.analysis.cache import Batch
from flakeboard.domain.analysis.summaries import PASSED, TIMED_SECONDS, timed_passes
from flakeboard.domain.analysis.timeline import Timeline

# Reports round to the millisecond at best. Zero stands for half of one.
SHORTEST = 0.0005
# The median of fewer tests than this is one test's doing.
LEAST_TESTS = 3
_STEPS = 2**20  # to a logarithm of 1, since totals hold whole numbers
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, slots=True)
class RunSpeed:
    """All are natural logarithms, and NaN where unknown."""

    usual: Floats  # by slot: the test's mean seconds, in CI if it passes there
    slowness: Floats  # by upload: how many times their usual seconds its tests took
    machine: Floats  # by upload: the usual slowness of its place and variant

    @property
    def load(self) -> Floats:
        """By upload: how many times slower it ran than its place and variant usually do."""
        return self.slowness - self.machine


def log_seconds(batch: Batch) -> tuple[Flags, Floats]:
    """Which attempts are timed passes, and the log of their seconds."""
    timed = (batch.outcome == PASSED) & (batch.seconds >= 0)
    return timed, np.log(np.maximum(batch.seconds[timed], SHORTEST), dtype=np.float64)


def measure_run_speed(timeline: Timeline, outage: Flags) -> RunSpeed:
    timed = ~outage & (timeline.seconds > 0)
    in_ci, locally = (_means(timeline, timed, local=side) for side in (False, True))
    usual = np.where(np.isnan(in_ci), locally, in_ci)
    long_enough = np.full(len(timeline.slot), np.nan, np.float32)
    long_enough[timeline.tests] = np.where(usual >= math.log(TIMED_SECONDS), np.exp(usual), np.nan)

    slowness = np.full(len(timeline), np.nan)
    for start in range(0, len(timeline), _ROWS_AT_ONCE):
        tests, seconds = timed_passes(timeline.contents[start : start + _ROWS_AT_ONCE])
        slowness[start : start + len(tests)] = np.log(
            _medians(np.maximum(seconds, SHORTEST) / long_enough[tests])
        )
    slowness[~timed] = np.nan

    machine = np.full(len(timeline), np.nan)
    for peers in unique(timeline.peers[~np.isnan(slowness)]):
        rows = timeline.peers == peers
        machine[rows] = median(slowness[rows & ~np.isnan(slowness)])
    return RunSpeed(usual, slowness, machine)


def _medians(table: Floats) -> Floats:
    """Of each line, leaving out NaN. `numpy.nanmedian` is ten times slower."""
    known = np.count_nonzero(table == table, axis=1)
    table.sort(axis=1)
    lines, medians = rows_where(known >= LEAST_TESTS), np.full(len(table), np.nan)
    medians[lines] = (table[lines, (known[lines] - 1) // 2] + table[lines, known[lines] // 2]) / 2
    return medians


def _means(timeline: Timeline, timed: Flags, *, local: bool) -> Floats:
    passes, logs = timeline.total(("seconds", local), timed & (timeline.local == local), 2, _times)
    return np.where(passes > 0, logs / _STEPS / np.maximum(passes, 1), np.nan)


def _times(batch: Batch) -> list[tuple[Ints, Ints | int]]:
    timed, logs = log_seconds(batch)
    tests = batch.test[timed]
    return [(tests, 1), (tests, np.rint(logs * _STEPS).astype(np.int64))]
