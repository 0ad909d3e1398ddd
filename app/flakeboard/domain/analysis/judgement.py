"""What each of a test's executions says about it, and what they prove together."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from flakeboard.domain.analysis import same_code
from flakeboard.domain.analysis.arrays import (
    Flags,
    Ints,
    any_in_group,
    combined,
    count,
    is_any_of,
    rows_where,
)
from flakeboard.domain.analysis.changes import brought_by_a_change
from flakeboard.domain.analysis.episodes import Episode
from flakeboard.domain.analysis.lineage import BRANCH, QUEUE
from flakeboard.domain.analysis.machines import always_fails_here, stuck_on_a_runner
from flakeboard.domain.analysis.periods import Period, find_period
from flakeboard.domain.analysis.regressions import find_regressions
from flakeboard.domain.analysis.scatter import scattered_occasions
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.thresholds import PERSISTENT_FAILURES, UNLIKELY
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.analysis.trail import Trail
from flakeboard.domain.findings import Standing
from flakeboard.domain.statistics import excess_p

# Columns hold a standing as its place in this tuple.
STANDINGS = tuple(Standing)
COUNTED, OUTAGE, WORK_IN_PROGRESS, REGRESSION, ALWAYS_FAILS_HERE = range(len(STANDINGS))


class Evidence(Enum):
    SAME_CODE = auto()
    REQUEUE = auto()
    RUNNER = auto()
    SCATTER = auto()


@dataclass(frozen=True, slots=True)
class Proof:
    """Why a test is flaky: so many failures, or occasions, of one kind of evidence."""

    evidence: Evidence
    number: int


@dataclass(frozen=True, slots=True)
class Judgement:
    series: Series
    standing: Ints  # for each row of the series
    trail: Trail
    trail_standing: Ints
    sample: Flags  # the rows of the trail that the flake rate is estimated from
    proof: Proof | None
    period: Period
    ongoing: list[Episode]  # regressions that nothing has mended, in variants that still run the test
    abandoned: list[Episode]  # those in variants that no longer do
    stopped_variants: frozenset[int]
    from_outside: Flags  # rows of the trail in breakages that began with no change of code
    brought: Flags  # rows of the trail on an unmerged change that seems to have brought a flake


def judge(
    timeline: Timeline, outage: Flags, series: Series, stopped_variants: frozenset[int] = frozenset()
) -> Judgement:
    in_outage = outage[series.upload]
    speaks = rows_where((series.failed | series.passed) & ~in_outage)
    trail = Trail(timeline, series if len(speaks) == len(series) else series[speaks])
    standing = np.where(in_outage, OUTAGE, COUNTED)
    if not trail.failed.any():
        none = trail.failed
        return Judgement(
            series,
            standing,
            trail,
            standing[speaks],
            ~none,
            None,
            Period(0, len(trail)),
            [],
            [],
            stopped_variants,
            none,
            none,
        )

    hopeless = always_fails_here(trail)
    stuck = stuck_on_a_runner(trail)
    regressions = find_regressions(trail, ~hopeless, stuck)
    among = ~hopeless & ~regressions.covered
    contradicted = same_code.contradicted(trail, among)
    requeued = same_code.passed_on_requeue(trail, among)
    proven = contradicted | requeued | (stuck & among)
    brought = brought_by_a_change(trail, among, proven)
    among, proven = among & ~brought, proven & ~brought
    proof = _proof(trail, among, contradicted & among, requeued, stuck & among)
    sample = _sample(trail, among, proven, flaky=proof is not None)

    trail_standing = np.where(sample | (among & any_in_group(trail.cell, proven)), COUNTED, WORK_IN_PROGRESS)
    trail_standing[hopeless] = ALWAYS_FAILS_HERE
    if regressions.covered.any():
        never_here = ~any_in_group(combined(trail.variant, trail.local), trail.passed) & trail.passed.any()
        trail_standing[regressions.covered] = REGRESSION
        trail_standing[regressions.covered & never_here & ~trail.local] = ALWAYS_FAILS_HERE
    standing[speaks] = trail_standing
    return Judgement(
        series=series,
        standing=standing,
        trail=trail,
        trail_standing=trail_standing,
        sample=sample,
        proof=proof,
        period=find_period(trail, sample, trail.failed & (trail_standing == COUNTED))
        if proof
        else Period(0, len(trail)),
        ongoing=[each for each in regressions.ongoing if each.lane not in stopped_variants],
        abandoned=[each for each in regressions.ongoing if each.lane in stopped_variants],
        stopped_variants=stopped_variants,
        from_outside=regressions.from_outside,
        brought=brought,
    )


def _proof(trail: Trail, among: Flags, contradicted: Flags, requeued: Flags, stuck: Flags) -> Proof | None:
    if contradicted.any() and same_code.is_conclusive(trail, contradicted):
        return Proof(Evidence.SAME_CODE, count(contradicted))
    if requeued.any():
        return Proof(Evidence.REQUEUE, count(requeued))
    if occasions := scattered_occasions(trail, among):
        return Proof(Evidence.SCATTER, occasions)
    return Proof(Evidence.RUNNER, count(stuck)) if stuck.any() else None


def _sample(trail: Trail, among: Flags, proven: Flags, *, flaky: bool) -> Flags:
    """The executions of good code.

    Unmerged work is taken or left as a whole. Keeping its passes and dropping its failures would
    understate the rate, and keeping only what was re-run would overstate it.
    """
    landed: Flags = among & (trail.on_trunk | ((trail.line == QUEUE) & ~_conflicts(trail, proven)))
    unmerged = among & ~landed
    if not (unmerged & trail.failed).any() and not flaky:
        return among
    if flaky:
        branches = unmerged & (trail.line == BRANCH) & ~_broken_by_branch(trail, proven | landed)
        if _fail_alike(trail, branches, landed, proven):
            landed = landed | branches
    if proven.any() and not (landed & trail.failed).any():
        # Seen only in unmerged work, the flake has to be measured there, on the code that is known to pass.
        return landed | (unmerged & trail.cell_passed) | proven
    return landed


def _fail_alike(trail: Trail, branches: Flags, landed: Flags, proven: Flags) -> bool:
    """CI is compared with CI and local with local, since branches are not spread evenly over the two."""
    more, fewer = [], []
    for side in (trail.local, ~trail.local):
        failures, runs = side & branches & trail.failed, count(side & branches)
        if not runs:
            continue
        on_trunk = count(side & landed & trail.failed), count(side & landed)
        more.append((count(failures & ~proven), runs, *on_trunk))
        fewer.append((*on_trunk, count(failures), runs))
    return min(excess_p(more), excess_p(fewer)) >= UNLIKELY


def _conflicts(trail: Trail, proven: Flags) -> Flags:
    """Failures in a merge queue after which the author altered the change."""
    failures: Flags = trail.red & (trail.line == QUEUE) & ~proven
    if not failures.any():
        return failures
    change = trail.timeline.lineage.change[trail.upload]
    latest = dict(zip(trail.branch.tolist(), change.tolist(), strict=True))
    altered: Flags = change != np.array([latest[branch] for branch in trail.branch.tolist()])
    return failures & altered


def _broken_by_branch(trail: Trail, trusted: Flags) -> Flags:
    """Failures in a way that the flake is not known for, and branches on which the test never passed."""
    known = trail.signature[trusted & trail.failed]
    known = known[~is_any_of(known, np.array(trail.timeline.mute))]
    strange = trail.red & ~trail.cell_passed & ~is_any_of(trail.signature, known) & (len(known) > 0)
    often = np.bincount(trail.branch, trail.red)[trail.branch] >= PERSISTENT_FAILURES
    broken: Flags = (strange | (often & ~any_in_group(trail.branch, trail.passed))) & ~trusted
    return broken
