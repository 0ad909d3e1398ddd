"""`skipped`: one side skips a test that the other executes."""

from functools import partial

from flakeboard.domain.analysis.arrays import Flags, Ints, any_in_group, changes, is_any_of
from flakeboard.domain.analysis.divergence.contrast import Pair, contrast_lately
from flakeboard.domain.analysis.divergence.sides import Sides
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.findings import Divergence, DivergenceKind

# The shares of runs that skip it, on the side that does and on the side that does not.
NEARLY_ALWAYS = 0.8
AT_MOST_ELSEWHERE = 0.5


def skipped(sides: Sides, series: Series, cached: Ints) -> list[Divergence]:
    run = sides.timeline.run[series.upload]
    # A run that executes the test in any of its variants has not skipped it.
    skips = ~any_in_group(run, series.passed | series.failed)
    eligible = changes(run) & ~any_in_group(run, ~sides.sound[series.upload])
    # What a cache restored in another of its variants may have been a pass or a skip.
    eligible &= ~(skips & is_any_of(run, sides.timeline.run[cached]))
    return contrast_lately(sides.timeline, series.upload, eligible, partial(_rule, skips))


def _rule(skips: Flags, pair: Pair) -> Divergence | None:
    number, runs, other_number, other_runs = pair.counts(skips)
    if number < NEARLY_ALWAYS * runs or other_number > AT_MOST_ELSEWHERE * other_runs:
        return None
    if not pair.stands(skips):
        return None
    here, there = pair.where
    summary = f"Skipped in {number:,} of {runs:,} runs {here}, {other_number:,} of {other_runs:,} {there}."
    return pair.divergence(DivergenceKind.SKIPPED, skips, summary)
