"""Counts for every test and every upload, from one pass over all attempts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.reading import Outcome

# Plain numbers, because numpy is slow to compare a column with a member of an enum.
PASSED, FAILED, SKIPPED = int(Outcome.PASSED), int(Outcome.FAILED), int(Outcome.SKIPPED)


@dataclass(frozen=True, slots=True)
class Census:
    counts: NDArray[np.int32]  # attempts, by [slot, env: ci then local, outcome]
    failed: Ints  # by upload: attempts
    executed: Ints  # by upload: first attempts, less any attempts that were skipped
    size: Ints  # by upload: first attempts, skips and cached results included
    seconds: Floats  # by upload
    recurring: Flags  # by slot: whether more than one run holds the test


def take_census(timeline: Timeline) -> Census:
    counts = np.zeros((2, len(timeline.tests) * len(Outcome)), np.int32)
    size, skipped = np.zeros((2, len(timeline)), np.intp)
    seconds = np.zeros(len(timeline))
    first_cell = timeline.slot * len(Outcome)
    for side, uploads in zip(counts, (~timeline.local, timeline.local), strict=True):
        for batch in timeline.batches(np.flatnonzero(uploads)):
            np.add.at(side, first_cell.take(batch.test) + batch.outcome, np.int32(1))
            size[batch.rows] = batch.sizes - batch.count(batch.retry > 0)
            skipped[batch.rows] = batch.count(batch.outcome == SKIPPED)
            known = np.where(np.isnan(batch.seconds), 0, batch.seconds)
            seconds[batch.rows] = np.add.reduceat(known, batch.starts, dtype=np.float64)
    executed = size - skipped
    size[list(timeline.cached)] += np.fromiter(map(len, timeline.cached.values()), np.intp)
    return Census(
        counts=np.ascontiguousarray(counts.reshape(2, -1, len(Outcome)).transpose(1, 0, 2)),
        failed=np.bincount(timeline.failures.upload, minlength=len(timeline)),
        executed=executed,
        size=size,
        seconds=seconds,
        recurring=_recurring(timeline),
    )


def _recurring(timeline: Timeline) -> Flags:
    first, last = np.full(len(timeline.slot), len(timeline)), np.zeros(len(timeline.slot), np.intp)
    columns = [(timeline.attempts[rows[0]].test, rows[0], rows[-1]) for rows in timeline.alike]
    for tests, oldest, newest in [*columns, *((tests, row, row) for row, tests in timeline.cached.items())]:
        np.minimum.at(first, tests, timeline.run[oldest])
        np.maximum.at(last, tests, timeline.run[newest])
    recurring: Flags = (first < last)[timeline.tests]
    return recurring
