"""`missing`: one side's runs of the whole suite never hold a test that the other's do."""

from functools import partial

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Ints, any_in_group, changes, distinct
from flakeboard.domain.analysis.divergence.contrast import Pair, contrast
from flakeboard.domain.analysis.divergence.sides import Sides
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.findings import Divergence, DivergenceKind
from flakeboard.domain.origin import Env

# A test that most runs leave out, such as a nightly one, is not missed by the other side.
ROUTINE = 0.5


def missing(sides: Sides, series: Series, cached: Ints) -> list[Divergence]:
    timeline = sides.timeline
    held = np.zeros(len(timeline), np.bool_)
    held[series.upload] = held[cached] = True
    if not (held & ~timeline.local).any() and not _is_shared(sides, held):
        return []
    # Before a test was written, and after it was deleted, it is not missing.
    moment = timeline.lineage.moment
    in_its_time = (moment[held].min() <= moment) & (moment <= moment[held].max())
    in_its_time |= any_in_group(timeline.lineage.code, held)
    present = any_in_group(timeline.run, held)
    eligible = changes(timeline.run) & any_in_group(timeline.run, sides.whole) & in_its_time
    return contrast(timeline, np.arange(len(timeline)), eligible, partial(_rule, present))


def _is_shared(sides: Sides, held: Flags) -> bool:
    """Whether a test seen only locally is in the code that CI gets, and not just in someone's new work."""
    timeline = sides.timeline
    hosts = timeline.host[held]
    return bool((timeline.lineage.line[held] == TRUNK).any()) or distinct(hosts[hosts != NONE]) > 1


def _rule(present: Flags, pair: Pair) -> Divergence | None:
    number, runs, other_number, other_runs = pair.counts(present)
    # Any run that holds it counts here, such as a nightly one of a few tests.
    ever = present[~pair.timeline.local].any() if pair.side == Env.CI else number
    if ever or other_number < ROUTINE * other_runs:
        return None
    here, there = pair.where
    summary = (
        f"Absent from all {runs:,} runs of the whole suite {here}, "
        f"present in {other_number:,} of {other_runs:,} {there}."
    )
    return pair.divergence(DivergenceKind.MISSING, ~present, summary)
