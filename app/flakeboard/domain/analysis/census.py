"""Counts for every test and every upload, from one pass over all attempts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import Floats, Ints
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.reading import Outcome

# Plain numbers, because numpy is slow to compare a column with a member of an enum.
PASSED, FAILED, SKIPPED = int(Outcome.PASSED), int(Outcome.FAILED), int(Outcome.SKIPPED)


@dataclass(frozen=True, slots=True)
class Census:
    counts: NDArray[np.int32]  # attempts, by [slot, env: ci then local, outcome]
    failing: list[Ints]  # by upload: the slot of each failed attempt
    size: Ints  # by upload: first attempts, skips included
    seconds: Floats  # by upload


def take_census(timeline: Timeline) -> Census:
    counts = np.zeros((2, len(timeline.tests) * len(Outcome)), np.intp)
    failing, size, seconds = [], [], []
    for attempts, local in zip(timeline.attempts, timeline.local.tolist(), strict=True):
        slots = timeline.slot.take(attempts.test)
        np.add.at(counts[int(local)], slots * len(Outcome) + attempts.outcome, 1)
        failing.append(slots[attempts.outcome == FAILED])
        size.append(len(attempts) - np.count_nonzero(attempts.retry))
        total = attempts.seconds.sum(dtype=np.float64)
        seconds.append(np.nansum(attempts.seconds, dtype=np.float64) if np.isnan(total) else total)
    return Census(
        counts=counts.reshape(2, -1, len(Outcome)).transpose(1, 0, 2).astype(np.int32, order="C"),
        failing=failing,
        size=np.array(size, np.intp),
        seconds=np.array(seconds, np.float64),
    )
