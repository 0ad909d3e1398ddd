"""The executions of chosen tests, pulled out of the uploads as columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, changes
from flakeboard.domain.analysis.census import FAILED, PASSED
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT

# Bounds memory when most of a large suite needs a closer look: about 100 MB at a time.
ATTEMPTS_AT_ONCE = 1_000_000

# An upload's row in the timeline, and the places of some of its attempts.
Pick = tuple[int, Ints]


@dataclass(frozen=True, slots=True)
class Series:
    """One row for each first attempt with its retries: by test, and then oldest first."""

    test: Ints
    upload: Ints  # rows of the timeline
    variant: Ints  # into the timeline's variants
    first: Ints
    last: Ints
    failed: Flags  # in some attempt
    passed: Flags  # in some attempt
    retries: Ints
    signature: Ints  # of the first attempt that failed
    seconds: Floats  # of the last attempt
    seconds_failing: Floats
    assertions: Ints  # of the last attempt
    start: Ints  # the first attempt's place in its upload

    def __len__(self) -> int:
        return len(self.test)

    def __getitem__(self, rows: slice | Flags | Ints) -> "Series":
        return Series(*(getattr(self, column)[rows] for column in self.__slots__))

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Each test with its rows."""
        starts = np.flatnonzero(changes(self.test)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=False):
            yield int(self.test[start]), slice(start, stop)


def each_series(timeline: Timeline, slots: Ints, attempts: Ints) -> Iterator[tuple[int, Series]]:
    """The whole series of each of these tests. `attempts` says, by slot, how many a test has."""
    batch = np.cumsum(attempts[slots]) // ATTEMPTS_AT_ONCE
    for number in np.unique(batch):
        series = gather(timeline, picks_of(timeline, slots[batch == number], range(len(timeline))))
        for test, rows in series.spans():
            yield test, series[rows]


def series_of(timeline: Timeline, test: int) -> Series:
    places = ((attempts.test == test).nonzero()[0] for attempts in timeline.attempts)
    return gather(timeline, enumerate(places))


def picks_of(timeline: Timeline, slots: Ints, uploads: Iterable[int]) -> Iterator[Pick]:
    wanted = np.zeros(len(timeline.slot), np.bool_)
    wanted[timeline.tests[slots]] = True
    for row in uploads:
        yield row, wanted.take(timeline.attempts[row].test).nonzero()[0]


def gather(timeline: Timeline, picks: Iterable[Pick]) -> Series:
    """Fold the picked attempts, which must come oldest upload first, into executions."""
    picked = [(row, places) for row, places in picks if len(places)]

    def column(name: str, dtype: type[np.generic], unknown: int = NO_ID) -> NDArray[Any]:
        joined = np.full(sum(len(places) for _, places in picked), unknown, dtype)
        start = 0
        for row, places in picked:
            if (values := getattr(timeline.attempts[row], name)) is not None:
                joined[start : start + len(places)] = values[places]
            start += len(places)
        return joined

    sizes = [len(places) for _, places in picked]
    upload = np.repeat(np.array([row for row, _ in picked], np.intp), sizes)
    lookups = [timeline.variant_numbers[row] for row, _ in picked]
    offsets = np.cumsum([0, *map(len, lookups)])[:-1]
    variant = _joined(lookups)[np.repeat(offsets, sizes) + column("variant", np.int32)]
    test = column("test", np.int32)
    order = np.lexsort((variant, timeline.run[upload], test))
    test, upload, variant = test[order], upload[order], variant[order]

    starts = np.flatnonzero(changes(test, upload, variant) | (column("retry", np.uint8)[order] == 0))
    lasts = np.append(starts[1:], len(order))[: len(starts)] - 1
    outcome, seconds = column("outcome", np.uint8)[order], column("seconds", np.float32)[order]
    failed = outcome == FAILED
    first_failure = np.minimum.reduceat(np.where(failed, np.arange(len(order)), len(order)), starts)
    return Series(
        test=test[starts],
        upload=upload[starts],
        variant=variant[starts],
        first=outcome[starts],
        last=outcome[lasts],
        failed=first_failure < len(order),
        passed=np.logical_or.reduceat(outcome == PASSED, starts),
        retries=(lasts - starts).astype(np.int32),
        signature=np.append(column("signature", np.int32)[order], np.int32(NO_ID))[first_failure],
        seconds=seconds[lasts],
        seconds_failing=np.add.reduceat(np.where(failed, np.nan_to_num(seconds), 0), starts),
        assertions=column("assertions", np.int32, UNKNOWN_COUNT)[order[lasts]],
        start=_joined([places for _, places in picked])[order[starts]],
    )


def _joined(parts: list[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int32), *parts], dtype=np.int32)
