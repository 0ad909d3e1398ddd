"""What one pass of the analysis keeps for the next, so that a pass reads only the uploads that are new.

From pass to pass the window loses some runs at its start and gains some at its end. The runs between are
*unchanged*, and what was worked out from them is carried over. A late upload ends that stretch at its own
place. With an empty cache nothing is unchanged, so a full pass runs the same code and gives the same result.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import NONE, Flags, Floats, Ints, rows_where, unique
from flakeboard.domain.history import Attempts, History, Upload

# Few enough for the processor's cache.
BATCH_ATTEMPTS = 30_000

Kept = TypeVar("Kept")
_NO_TESTS = np.zeros(0, np.int32)


@dataclass(frozen=True)
class Batch:
    """Several uploads' attempts end to end. A shard is so small that a call to numpy outweighs its work."""

    rows: Sequence[int]
    attempts: Sequence[Attempts]
    cached: Ints  # the tests whose results a cache restored

    @cached_property
    def test(self) -> Ints:
        return np.concatenate([part.test for part in self.attempts], dtype=np.intp)

    @cached_property
    def outcome(self) -> Ints:
        return np.concatenate([part.outcome for part in self.attempts])

    @cached_property
    def seconds(self) -> Floats:
        return np.concatenate([part.seconds for part in self.attempts])

    def spread(self, by_row: Floats) -> Floats:
        """For each attempt, a fact about its upload."""
        return by_row[self.rows].repeat([len(part) for part in self.attempts])


class Rows(Sequence[Attempts]):
    """A history's attempts by row, a row being an upload's place in the order of the analysis."""

    def __init__(self, history: History, uploads: Sequence[Upload]) -> None:
        self._history, self.uploads = history, uploads

    def __len__(self) -> int:
        return len(self.uploads)

    def __getitem__(self, row: Any) -> Any:
        return self._history.attempts[self.uploads[row].id]

    def cached(self, row: int) -> Ints:
        return self._history.cached.get(self.uploads[row].id, _NO_TESTS)

    def held(self, row: int) -> Ints:
        """The tests with an attempt or a cached result."""
        return np.concatenate([self[row].test, self.cached(row)], dtype=np.intp)

    def batches(self, rows: Ints) -> Iterator[Batch]:
        taken: dict[int, Attempts] = {}
        size = 0
        for number, row in enumerate(rows.tolist(), start=1):
            taken[row] = self[row]
            size += len(taken[row]) + len(self.cached(row))
            if size >= BATCH_ATTEMPTS or number == len(rows):
                yield Batch(list(taken), list(taken.values()), np.concatenate(list(map(self.cached, taken))))
                taken, size = {}, 0


# For each thing that is added up: some tests, and what to add to each. Whole numbers only, so that taking an
# upload out of a total undoes putting it in, exactly.
Amounts = Callable[[Batch], Sequence[tuple[Ints, Ints | int]]]


@dataclass(frozen=True, slots=True)
class Totals:
    uploads: Flags  # those that were added up
    tests: Ints  # the ids of those with any amount, ascending
    amounts: NDArray[np.int64]  # [thing, test]


@dataclass(frozen=True, slots=True)
class Spans:
    """By test id, the rows of the first and last upload that hold it, or NONE."""

    first: Ints
    last: Ints


class AnalysisCache:
    """Whatever a pass does not ask for is forgotten. Do not use a cache again after a pass that failed."""

    def __init__(self) -> None:
        self.rows = self._rows_before = Rows(History((), {}), ())
        self.dropped = 0  # uploads that left the start of the window
        self.unchanged = 0  # uploads that now come first, and followed the dropped ones before
        self.id_limit = 0  # above every test id so far
        self.ordered_runs: dict[int, Any] = {}
        self.numbers: dict[Hashable, int] = {}
        self._kept: dict[Hashable, Any] = {}
        self._before: dict[Hashable, Any] = {}

    def begin_pass(self, rows: Rows) -> None:
        self._rows_before, self.rows = self.rows, rows
        self.dropped, self.unchanged = _unchanged_stretch(self._rows_before.uploads, rows.uploads)
        self._before, self._kept = self._kept if self.unchanged else {}, {}

    def end_pass(self) -> None:
        self._rows_before, self._before = self.rows, {}

    def number(self, value: Hashable) -> int:
        """A small integer for the value, the same in every pass. Its order means nothing."""
        return self.numbers.setdefault(value, len(self.numbers))

    def keep(self, key: Hashable, update: Callable[[Kept | None], Kept]) -> Kept:
        """`update` is called once in a pass, and gets its result from the pass before, if there was one."""
        if key not in self._kept:
            self._kept[key] = update(self._before.pop(key, None))
        kept: Kept = self._kept[key]
        return kept

    def tables(self, key: Hashable) -> tuple[dict[int, Any], dict[int, Any]]:
        """For values computed on demand: the previous pass's table, and this pass's."""
        both: tuple[dict[int, Any], dict[int, Any]] = self.keep(key, lambda old: (old[1] if old else {}, {}))
        return both

    def by_upload(
        self, key: Hashable, dtype: np.dtype[Any], describe: Callable[[range], Iterable[object]]
    ) -> NDArray[Any]:
        """A value for each row, which may depend on nothing but its run. `describe` is given whole runs."""

        def update(before: NDArray[Any] | None) -> NDArray[Any]:
            start = 0 if before is None else self.unchanged
            new = np.fromiter(describe(range(start, len(self.rows))), dtype, len(self.rows) - start)
            return new if before is None else np.concatenate([before[self.dropped :][:start], new])

        return self.keep(key, update)

    def total(self, key: Hashable, uploads: Flags, things: int, amounts: Amounts) -> Totals:
        """Adds up the flagged uploads by test."""

        def update(before: Totals | None) -> Totals:
            before = before or Totals(np.zeros(0, np.bool_), _NO_TESTS, np.zeros((things, 0), np.int64))
            gone, new = before.uploads.copy(), uploads.copy()
            if len(gone):
                stays = gone[self.dropped :][: self.unchanged] & new[: self.unchanged]
                gone[self.dropped :][: self.unchanged] &= ~stays
                new[: self.unchanged] &= ~stays
            if not (gone.any() or new.any()):
                return Totals(uploads, before.tests, before.amounts)
            sums = np.zeros((things, self.id_limit), np.int64)
            sums[:, before.tests] = before.amounts
            for rows, flags, change in ((self._rows_before, gone, np.subtract), (self.rows, new, np.add)):
                for batch in rows.batches(rows_where(flags)):
                    for column, (tests, amount) in zip(sums, amounts(batch), strict=True):
                        change.at(column, tests, np.asarray(amount, np.int64))
            tests = np.flatnonzero(sums.any(axis=0))
            return Totals(uploads, tests, sums[:, tests])

        return self.keep(key, update)

    def spans(self, key: Hashable, uploads: Flags) -> Spans:
        """Among the flagged uploads. An upload's flag may depend on nothing but the upload."""

        def seek(found: Ints, wanted: Flags, rows: Ints) -> None:
            left = np.count_nonzero(wanted)
            for row in rows.tolist() if left else ():
                tests = self.rows.held(row)
                tests = unique(tests[wanted[tests]])
                found[tests], wanted[tests] = row, False
                if not (left := left - len(tests)):
                    return

        def update(before: Spans | None) -> Spans:
            first, last = np.full((2, self.id_limit), NONE, np.int32)
            start = 0 if before is None else self.unchanged
            if before is not None:
                known = len(before.first)
                first[:known], last[:known] = before.first - self.dropped, before.last - self.dropped
                is_held, rows = (last >= 0) & (first < start), rows_where(uploads[:start])
                lost_first, lost_last = is_held & (first < 0), is_held & (last >= start)
                first[~is_held | lost_first] = last[~is_held | lost_last] = NONE
                seek(first, lost_first, rows)
            for row in (start + rows_where(uploads[start:])).tolist():
                tests = self.rows.held(row)
                first[tests[first[tests] == NONE]], last[tests] = row, row
            if before is not None:
                seek(last, (first != NONE) & (last == NONE), rows[::-1])
            return Spans(first, last)

        return self.keep(key, update)

    def rows_of(self, key: Hashable, tests: Ints, among: Ints, of: Callable[[int], Ints]) -> dict[int, Ints]:
        """For each test, those of the rows `among` in which `of` finds it. Equal answers are one array."""
        before, kept = self.tables(key)

        @cache
        def rows(earlier: bytes, bits: bytes, start: int) -> bytes:
            carried = np.frombuffer(earlier, np.int32) - self.dropped
            found = among[start:][np.unpackbits(np.frombuffer(bits, np.uint8)).nonzero()[0]]
            parts = carried[(carried >= 0) & (carried < self.unchanged)], found
            return np.concatenate(parts, dtype=np.int32).tobytes()

        asked = [test for test in tests.tolist() if test not in kept]
        for is_known, start in ((True, int(among.searchsorted(self.unchanged))), (False, 0)):
            if some := [test for test in asked if (test in before) == is_known]:
                bits = _bit_table(some, map(of, among[start:].tolist()), len(among) - start, self.id_limit)
                for test, own in zip(some, bits, strict=True):
                    kept[test] = rows(before.get(test, b""), own.tobytes(), start)
        as_array = cache(lambda packed: np.frombuffer(packed, np.int32).astype(np.intp))
        return {test: as_array(kept[test]) for test in tests.tolist()}


def _bit_table(tests: list[int], columns: Iterable[Ints], width: int, id_limit: int) -> NDArray[np.uint8]:
    """For each test, a bit for each of the columns: whether it holds the test."""
    place = np.full(id_limit, len(tests))  # a spare line takes all others
    place[tests] = np.arange(len(tests))
    bits = np.zeros((len(tests) + 1, -(-width // 8)), np.uint8)
    for number, column in enumerate(columns):
        bits[place[column], number // 8] |= 128 >> number % 8
    return bits[:-1]


def _unchanged_stretch(before: Sequence[Upload], now: Sequence[Upload]) -> tuple[int, int]:
    """The start in `before`, and the length, of the whole runs with which `now` begins unchanged."""
    start = next((row for row, upload in enumerate(before) if now and upload.run == now[0].run), len(before))
    before = before[start:]
    differing = (row for row, (a, b) in enumerate(zip(before, now, strict=False)) if a is not b and a != b)
    length = next(differing, min(len(before), len(now)))
    following = {uploads[length].run for uploads in (before, now) if length < len(uploads)}
    while length and now[length - 1].run in following:
        length -= 1
    return start, length
