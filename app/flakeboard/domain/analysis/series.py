"""The executions of chosen tests, pulled out of the uploads as columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import (
    Flags,
    Floats,
    Ints,
    changes,
    narrowed,
    order_by,
    rows_where,
    unique,
)
from flakeboard.domain.analysis.cache import AnalysisCache
from flakeboard.domain.analysis.summaries import FAILED, PASSED
from flakeboard.domain.analysis.timeline import CACHED, Timeline
from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT, Attempts

# Bounds the memory that gathering takes to about 50 MB.
ATTEMPTS_AT_ONCE = 400_000
# Bounds the series that a pass keeps for the next to about 350 MB. Any others are gathered again each time.
ATTEMPTS_KEPT = 15_000_000
_ATTEMPTS_A_TEST = 60  # an empty series takes as much room as so many


class Pick:
    """Some attempts of the upload in one row of the timeline."""

    __slots__ = ("columns", "places", "row")

    def __init__(self, row: int, places: Ints, attempts: Attempts) -> None:
        self.row, self.places = row, places
        columns = zip(_PICKED, attrgetter(*_PICKED)(attempts), strict=True)
        self.columns = {name: column[places] for name, column in columns if column is not None}


_PICKED = ("test", "variant", "outcome", "seconds", "assertions", "retry")


# Never changed, but not frozen: several are cut for each test, and freezing doubles the cost.
@dataclass(slots=True)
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
        return Series(*[column[rows] for column in _columns(self)])

    def __add__(self, later: "Series") -> "Series":
        return Series(*map(np.concatenate, zip(_columns(self), _columns(later), strict=True)))

    def by_test(self) -> Iterator[tuple[int, "Series"]]:
        """With columns as narrow as their values allow, for keeping."""
        columns: dict[str, Any] = {name: narrowed(getattr(self, name)) for name in _NARROWED}
        narrow = replace(self, **columns)
        return ((test, narrow[rows]) for test, rows in self.spans())

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Each test with its rows."""
        starts = np.flatnonzero(changes(self.test)).tolist()
        return zip(self.test[starts].tolist(), map(slice, starts, [*starts[1:], len(self)]), strict=False)


_columns = attrgetter(*Series.__slots__)
_NARROWED = ("test", "variant", "retries", "signature", "assertions", "start")


def each_series(timeline: Timeline, tests: Ints) -> Iterator[tuple[int, Series]]:
    """The whole series of each of these tests, all of which have attempts."""
    before, kept = timeline.cache.tables(("series", tuple(timeline.variants)))
    attempts = timeline.counts[tests, :, :CACHED].sum(axis=(1, 2)) + _ATTEMPTS_A_TEST
    batch = np.cumsum(attempts) // ATTEMPTS_KEPT
    for number in unique(batch).tolist():
        wanted = tests[batch == number].tolist()
        found = kept if number == 0 else {test: kept[test] for test in wanted if test in kept}
        known = [test for test in wanted if test not in found and test in before]
        new = [test for test in wanted if test not in found and test not in before]
        found.update((test, _carried(before.pop(test), timeline.cache)) for test in known)
        for some, start in ((known, timeline.cache.unchanged), (new, 0)):
            for test, part in _parts(timeline, np.array(some, np.intp), start):
                found[test] = found[test] + part if test in found else part
        for test in wanted:
            yield test, found[test]


def _carried(series: Series, cache: AnalysisCache) -> Series:
    start, stop = series.upload.searchsorted([cache.dropped, cache.dropped + cache.unchanged]).tolist()
    if start or stop < len(series):
        series = series[start:stop]
    return replace(series, upload=series.upload - cache.dropped) if cache.dropped else series


def _parts(timeline: Timeline, tests: Ints, start: int) -> Iterator[tuple[int, Series]]:
    """Their series from that row on, some whole runs at a time."""
    picks: list[Pick] = []
    size = 0
    for pick in picks_of(timeline, tests, timeline.rows_holding(tests, start)):
        if size >= ATTEMPTS_AT_ONCE and timeline.run[pick.row] != timeline.run[picks[-1].row]:
            yield from gather(timeline, picks).by_test()
            picks, size = [], 0
        picks.append(pick)
        size += len(pick.places)
    if picks:
        yield from gather(timeline, picks).by_test()


def picks_of(timeline: Timeline, tests: Ints, rows: Ints) -> Iterator[Pick]:
    wanted = np.zeros(len(timeline.slot), np.bool_)
    wanted[tests] = True
    for row in rows.tolist():
        attempts = timeline.attempts[row]
        if len(places := rows_where(wanted.take(attempts.test))):
            yield Pick(row, places, attempts)


def gather(timeline: Timeline, picks: Iterable[Pick]) -> Series:
    """Fold the picked attempts, which must come oldest upload first, into executions."""
    attempts, is_first = _attempts(timeline, list(picks))
    starts = rows_where(is_first | changes(attempts.test, attempts.upload, attempts.variant))
    if len(starts) == len(attempts):
        return attempts
    lasts = np.append(starts[1:], len(attempts)) - 1
    failures = np.where(attempts.failed, np.arange(len(attempts)), len(attempts))
    first_failure = np.minimum.reduceat(failures, starts)
    return Series(
        test=attempts.test[starts],
        upload=attempts.upload[starts],
        variant=attempts.variant[starts],
        first=attempts.first[starts],
        last=attempts.last[lasts],
        failed=first_failure < len(attempts),
        passed=np.logical_or.reduceat(attempts.passed, starts),
        retries=(lasts - starts).astype(np.int32),
        signature=np.append(attempts.signature, np.int32(NO_ID))[first_failure],
        seconds=attempts.seconds[lasts],
        seconds_failing=np.add.reduceat(attempts.seconds_failing, starts),
        assertions=attempts.assertions[lasts],
        start=attempts.start[starts],
    )


def _attempts(timeline: Timeline, picks: list[Pick]) -> tuple[Series, Flags]:
    """Each attempt as an execution of its own, and whether it was a first attempt."""
    sizes = [len(pick.places) for pick in picks]

    def column(name: str, dtype: type[np.generic], unknown: int = NO_ID) -> NDArray[Any]:
        if not any(name in pick.columns for pick in picks):
            return np.full(sum(sizes), unknown, dtype)
        parts = [
            pick.columns[name] if name in pick.columns else np.full(len(pick.places), unknown, dtype)
            for pick in picks
        ]
        return np.concatenate(parts, dtype=dtype)

    upload = np.repeat(np.array([pick.row for pick in picks], np.int32), sizes)
    offsets = np.cumsum([0, *map(len, timeline.variant_numbers)])[timeline.variant_set[upload]]
    variant = _joined(timeline.variant_numbers).take(offsets + column("variant", np.int32))
    test = column("test", np.int32)
    order = order_by(timeline.slot.take(test), timeline.run[upload], variant)

    upload, place = upload[order], _joined([pick.places for pick in picks])[order]
    outcome, seconds = column("outcome", np.uint8)[order], column("seconds", np.float32)[order]
    failed = outcome == FAILED
    signature = np.full(len(order), NO_ID, np.int32)
    signature[failed] = timeline.failures.signatures_at(upload[failed], place[failed])
    attempts = Series(
        test=test[order],
        upload=upload,
        variant=variant[order],
        first=outcome,
        last=outcome,
        failed=failed,
        passed=outcome == PASSED,
        retries=np.zeros(len(order), np.int32),
        signature=signature,
        seconds=seconds,
        seconds_failing=np.where(failed & ~np.isnan(seconds), seconds, 0),
        assertions=column("assertions", np.int32, UNKNOWN_COUNT)[order],
        start=place,
    )
    return attempts, column("retry", np.uint8)[order] == 0


def _joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int32), *parts], dtype=np.int32)
