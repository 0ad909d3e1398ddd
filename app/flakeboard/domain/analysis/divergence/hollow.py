"""`hollow`: a test passes with fewer assertions on one side. It is compared only with itself."""

from functools import partial

import numpy as np

from flakeboard.domain.analysis.arrays import Ints, changes, median
from flakeboard.domain.analysis.divergence.contrast import Pair, contrast_lately
from flakeboard.domain.analysis.divergence.sides import Sides
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.findings import Divergence, DivergenceKind
from flakeboard.domain.wording import plural

# The shares of runs that fall short, on the hollow side and on the other.
OFTEN = 0.5
RARELY = 0.2
# A steady count may still have had two values, if the test was edited.
STEADY_COUNTS = 2


def hollow(sides: Sides, series: Series) -> list[Divergence]:
    eligible = series.passed & (series.assertions >= 0) & sides.sound[series.upload]
    eligible &= changes(sides.timeline.run[series.upload], series.variant)
    return contrast_lately(sides.timeline, series.upload, eligible, partial(_rule, series.assertions))


def _rule(assertions: Ints, pair: Pair) -> Divergence | None:
    full = assertions[pair.there]
    # A count that wanders, as in a polling loop, follows the machine's speed: only none at all is hollow.
    commonest = np.sort(np.unique(full, return_counts=True)[1])[-STEADY_COUNTS:]
    steady = commonest[commonest > 1].sum() >= (1 - RARELY) * len(full)
    short = assertions < (np.quantile(full, RARELY, method="higher") if steady else 1)
    number, runs, other_number, other_runs = pair.counts(short)
    if number < OFTEN * runs or other_number > RARELY * other_runs or not pair.stands(short):
        return None
    few, many = int(median(assertions[short & pair.here])), int(median(full))
    here, there = pair.where
    made = plural(few, "assertion")
    summary = f"Passes with {made} {here} ({number:,} of {runs:,} runs) against {many:,} {there}."
    return pair.with_typical(pair.divergence(DivergenceKind.HOLLOW, short, summary), few, many)
