"""`together`: flaky tests that fail in the same runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, numbered, rows_where
from flakeboard.domain.analysis.clues.sample import LEAST_FAILURES, Lead, Sample, counts, is_strong
from flakeboard.domain.findings import ClueKind
from flakeboard.domain.wording import listed

# Of the runs in which either of two tests failed, the share in which both did.
OVERLAP = 0.4
# Streaks overlap by accident, so tests that have them must agree much better.
OVERLAP_OF_STREAKS = 0.8
# Once the closest companion has passed the test, those nearly as close are named with it.
NEARLY_AS_CLOSE = 0.7
MOST_COMPANIONS = 200
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class _Close:
    """The tests that failed in nearly the same runs as some test, which is one of them."""

    tests: list[int]  # the closest
    number: int
    overlap: float  # of the closest but itself

    @classmethod
    def of(cls, tests: Ints, overlap: Floats) -> "_Close":
        order = rows_where(overlap > 0)
        order = order[np.argsort(-overlap[order], kind="stable")]
        best = overlap[order[1]] if len(order) > 1 else 0
        order = order[overlap[order] >= NEARLY_AS_CLOSE * best]
        return cls(tests[order[: MOST_COMPANIONS + 1]].tolist(), len(order), float(best))


class Companions:
    """Which flakes failed in which runs."""

    def __init__(self, samples: Mapping[int, Sample]) -> None:
        self._samples = samples
        tests = sorted(samples, key=lambda test: samples[test].timeline.sort_key(test))
        failures = [_occasions(samples[test])[samples[test].failed] for test in tests]
        self._failures = dict(zip(tests, failures, strict=True))
        # Thousands may have failed in the very same runs, and are compared with the others as one.
        group = numbered(each.tobytes() for each in failures)
        firsts = np.unique(group, return_index=True)[1].tolist()
        ids = np.array(tests)
        close = [_Close.of(ids, overlap[group]) for overlap in _overlaps([failures[n] for n in firsts])]
        self._close = {test: close[number] for test, number in zip(tests, group.tolist(), strict=True)}

    def together(self, test: int, *, streaks: bool) -> Lead | None:
        sample, close = self._samples[test], self._close[test]
        if close.overlap < (OVERLAP_OF_STREAKS if streaks else OVERLAP):
            return None
        companions = [other for other in close.tests if other != test][:MOST_COMPANIONS]
        occasions = _occasions(sample)
        within = _are_among(occasions, self._failures[companions[0]])
        outside = _are_among(occasions, _occasions(self._samples[companions[0]])) & ~within
        if not is_strong(counts(sample.failed, within, outside)):
            return None
        names = [sample.timeline.name(companion) for companion in companions[:3]]
        more = [f"{close.number - 4:,} more"] if close.number > 4 else []
        likewise = f"; likewise with {listed(names[1:] + more)}" if names[1:] else ""
        return Lead(
            kind=ClueKind.TOGETHER,
            within=within,
            outside=outside,
            like_with_like=(sample.local, sample.variant),
            tried=len(self._samples) - 1,
            phrase=(f"in which {names[0]} failed", f"in which it passed{likewise}"),
            explains=within,
            tests=tuple(companions),
        )


def _occasions(sample: Sample) -> Ints:
    """A number for each row's run and variant."""
    return sample.timeline.run[sample.upload] * len(sample.timeline.variants) + sample.variant


def _are_among(occasions: Ints, others: Ints) -> Flags:
    """As `numpy.isin`, which takes five times as long on a short column."""
    ordered = np.sort(others)
    among: Flags = ordered.take(ordered.searchsorted(occasions), mode="clip") == occasions
    return among


def _overlaps(failures: list[Ints]) -> Iterator[Floats]:
    """For each set of failures, its overlap with every one, or 0 where that is too small."""
    sizes = np.array([len(some) for some in failures], np.intp)
    columns = np.unique(np.concatenate(failures), return_inverse=True)[1]
    rows = np.repeat(np.arange(len(failures)), sizes)
    shared = np.bincount(columns)[columns] > 1
    columns = np.unique(columns[shared], return_inverse=True)[1]
    failed = np.zeros((len(failures), int(columns.max(initial=0)) + 1), np.float32)
    failed[rows[shared], columns] = 1
    for start in range(0, len(failures), _ROWS_AT_ONCE):
        for row, both in enumerate(failed[start : start + _ROWS_AT_ONCE] @ failed.T, start=start):
            both[row] = sizes[row]
            overlap = both / np.maximum(sizes[row] + sizes - both, 1)
            yield np.where((both >= LEAST_FAILURES) & (overlap >= OVERLAP), overlap, 0)
