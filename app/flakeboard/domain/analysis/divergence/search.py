"""Puts nominated tests to the rules, and keeps what is unlikely to be chance among so many comparisons."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, count
from flakeboard.domain.analysis.assessor import Judged
from flakeboard.domain.analysis.divergence.fails import LEAST_FAILURES, fails
from flakeboard.domain.analysis.divergence.faster import faster
from flakeboard.domain.analysis.divergence.hollow import hollow
from flakeboard.domain.analysis.divergence.missing import missing
from flakeboard.domain.analysis.divergence.screen import screen
from flakeboard.domain.analysis.divergence.sides import Sides
from flakeboard.domain.analysis.divergence.skipped import skipped
from flakeboard.domain.analysis.series import Series, each_series
from flakeboard.domain.analysis.verdicts.assessment import is_collection_error
from flakeboard.domain.analysis.verdicts.judgement import WORK_IN_PROGRESS
from flakeboard.domain.findings import Divergence, DivergenceKind
from flakeboard.domain.statistics import discovery_cutoff

# Of the divergences of one kind that are reported, the share that chance may be expected to have made.
FALSE_DISCOVERIES = 0.02

# In the order in which a test's divergences are listed.
_KINDS = (
    DivergenceKind.FAILS,
    DivergenceKind.HOLLOW,
    DivergenceKind.FASTER,
    DivergenceKind.SKIPPED,
    DivergenceKind.MISSING,
)


class DivergenceSearch:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._nominees = screen(sides)
        self._compared = {DivergenceKind.FAILS: 0, **self._nominees.compared}
        self._found: dict[DivergenceKind, list[tuple[int, Divergence]]] = {kind: [] for kind in _KINDS}
        self._fails: dict[int, list[Divergence]] = {}  # by the first test with each history
        self._find_hollow_passes()

    @property
    def nominated(self) -> Flags:
        """By slot, the tests to examine even if they never failed."""
        return np.asarray(np.any(list(self._nominees.by_kind.values()), axis=0))

    def _find_hollow_passes(self) -> None:
        """Runs before the other searches, because the gate needs its result."""
        timeline = self._sides.timeline
        tests = timeline.tests[self._nominees.by_kind[DivergenceKind.HOLLOW]]
        timeline.history.fetch_names(tests.tolist())
        for test, series in each_series(timeline, tests):
            if not is_collection_error(timeline, test):
                self._found[DivergenceKind.HOLLOW] += ((test, each) for each in hollow(self._sides, series))

    def examine(self, test: int, judged: Judged, series: Series, cached: Ints) -> None:
        found, judgement = [], judged.judgement
        failures = judgement.history.failed & (judgement.history_standing != WORK_IN_PROGRESS)
        if count(failures) >= LEAST_FAILURES:
            self._compared[DivergenceKind.FAILS] += 1
            if judged.first_test not in self._fails:
                self._fails[judged.first_test] = fails(judgement)
            found += self._fails[judged.first_test]
        rules: dict[DivergenceKind, Callable[[Sides, Series], list[Divergence]]] = {
            DivergenceKind.FASTER: faster,
            DivergenceKind.SKIPPED: partial(skipped, cached=cached),
            DivergenceKind.MISSING: partial(missing, cached=cached),
        }
        for kind, rule in rules.items():
            if self._nominees.by_kind[kind][self._sides.timeline.slot[test]]:
                found += rule(self._sides, series)
        for divergence in found:
            self._found[divergence.kind].append((test, divergence))

    def discoveries(self, kinds: Sequence[DivergenceKind] = _KINDS) -> dict[int, tuple[Divergence, ...]]:
        kept: dict[int, tuple[Divergence, ...]] = defaultdict(tuple)
        for kind in kinds:
            p_values = [divergence.p_value or 0 for _, divergence in self._found[kind]]
            cutoff = discovery_cutoff(p_values, self._compared[kind], FALSE_DISCOVERIES)
            for (test, divergence), p_value in zip(self._found[kind], p_values, strict=True):
                if p_value <= cutoff:
                    kept[test] += (divergence,)
        return dict(kept)
