"""`together`: flaky tests that fail in the same runs."""

from collections.abc import Iterator, Mapping

import numpy as np

from flakeboard.domain.analysis.arrays import Floats, Ints, numbered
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


class Companions:
    """Which flakes failed in which runs."""

    def __init__(self, samples: Mapping[int, Sample]) -> None:
        self._samples = samples
        self._tests = sorted(samples, key=lambda test: samples[test].timeline.sort_key(test))
        failures = [_occasions(samples[test])[samples[test].failed] for test in self._tests]
        self._failures = dict(zip(self._tests, failures, strict=True))
        self._overlaps = dict(zip(self._tests, _overlaps(failures), strict=True))

    def together(self, test: int, *, streaks: bool) -> Lead | None:
        sample, (others, overlap) = self._samples[test], self._overlaps[test]
        if not len(others) or overlap[0] < (OVERLAP_OF_STREAKS if streaks else OVERLAP):
            return None
        companions = [self._tests[other] for other in others[overlap >= NEARLY_AS_CLOSE * overlap[0]]]
        occasions = _occasions(sample)
        within = np.isin(occasions, self._failures[companions[0]])
        outside = np.isin(occasions, _occasions(self._samples[companions[0]])) & ~within
        if not is_strong(counts(sample.failed, within, outside)):
            return None
        names = [sample.timeline.name(companion) for companion in companions]
        likewise = f"; likewise with {listed(names[1:], 2)}" if names[1:] else ""
        return Lead(
            kind=ClueKind.TOGETHER,
            within=within,
            outside=outside,
            like_with_like=(sample.local, sample.variant),
            tried=len(self._tests) - 1,
            phrase=(f"in which {names[0]} failed", f"in which it passed{likewise}"),
            explains=within,
            tests=tuple(companions[:MOST_COMPANIONS]),
        )


def _occasions(sample: Sample) -> Ints:
    """A number for each row's run and variant."""
    return sample.timeline.run[sample.upload] * len(sample.timeline.variants) + sample.variant


def _overlaps(failures: list[Ints]) -> Iterator[tuple[Ints, Floats]]:
    """For each test, the others whose failures overlap its own enough, closest first, and how much."""
    sizes = np.array([len(some) for some in failures], np.intp)
    columns = numbered(occasion for some in failures for occasion in some.tolist())
    rows = np.repeat(np.arange(len(failures)), sizes)
    shared = np.bincount(columns)[columns] > 1
    columns = np.unique(columns[shared], return_inverse=True)[1]
    failed = np.zeros((len(failures), int(columns.max(initial=0)) + 1), np.float32)
    failed[rows[shared], columns] = 1
    for start in range(0, len(failures), _ROWS_AT_ONCE):
        for row, both in enumerate(failed[start : start + _ROWS_AT_ONCE] @ failed.T, start=start):
            both[row] = 0
            overlap = both / np.maximum(sizes[row] + sizes - both, 1)
            others = np.flatnonzero((both >= LEAST_FAILURES) & (overlap >= OVERLAP))
            others = others[np.argsort(-overlap[others], kind="stable")]
            yield others, overlap[others]
