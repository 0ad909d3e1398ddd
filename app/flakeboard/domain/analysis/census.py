"""Counts for every test and every upload, from one pass over all attempts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, count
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


def take_census(timeline: Timeline) -> Census:
    counts = np.zeros((len(timeline.tests), 2, len(Outcome)), np.int32)
    size, skipped = np.zeros((2, len(timeline)), np.intp)
    seconds = np.zeros(len(timeline))
    for side, uploads in enumerate((~timeline.local, timeline.local)):
        # Nearly all attempts pass, and most uploads share their column of tests, so passes are what is left.
        held = np.zeros(len(timeline.slot), np.int32)
        for rows in timeline.alike:
            if number := count(uploads[rows]):
                np.add.at(held, timeline.attempts[rows[0]].test, np.int32(number))
        for batch in timeline.batches(np.flatnonzero(uploads)):
            others = (batch.outcome != PASSED).nonzero()[0]
            np.add.at(counts[:, side], (timeline.slot[batch.test[others]], batch.outcome[others]), 1)
            size[batch.rows] = batch.sizes - batch.count(batch.retry > 0)
            skipped[batch.rows] = batch.count(batch.outcome == SKIPPED)
            seconds[batch.rows] = np.add.reduceat(np.fmax(batch.seconds, 0), batch.starts, dtype=np.float64)
        counts[:, side, PASSED] = held[timeline.tests] - counts[:, side].sum(axis=1)
    executed = size - skipped
    size[list(timeline.cached)] += np.fromiter(map(len, timeline.cached.values()), np.intp)
    return Census(
        counts=counts,
        failed=np.bincount(timeline.failures.upload, minlength=len(timeline)),
        executed=executed,
        size=size,
        seconds=seconds,
    )


def recurring(timeline: Timeline, tests: Flags) -> Flags:
    """Those of these tests, by slot, that more than one run holds. Some suites make up names each time."""
    if not tests.any():
        return tests
    first, last = np.full(len(timeline.slot), len(timeline)), np.zeros(len(timeline.slot), np.intp)
    columns = [(timeline.attempts[rows[0]].test, rows[0], rows[-1]) for rows in timeline.alike]
    for held, oldest, newest in [*columns, *((held, row, row) for row, held in timeline.cached.items())]:
        np.minimum.at(first, held, timeline.run[oldest])
        np.maximum.at(last, held, timeline.run[newest])
    return tests & (first < last)[timeline.tests]
