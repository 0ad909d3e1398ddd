"""What each of a test's executions says about it, and what they prove together."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from flakeboard.domain.analysis.arrays import (
    Flags,
    Ints,
    any_in_group,
    combined,
    count,
    is_any_of,
    rows_where,
)
from flakeboard.domain.analysis.lineage import BRANCH, QUEUE
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.thresholds import PERSISTENT_FAILURES, UNLIKELY
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.analysis.verdicts import flake_evidence
from flakeboard.domain.analysis.verdicts.exclusions import (
    always_fails_here,
    brought_by_a_change,
    stuck_on_a_runner,
)
from flakeboard.domain.analysis.verdicts.history import TestHistory
from flakeboard.domain.analysis.verdicts.periods import Period, find_period
from flakeboard.domain.analysis.verdicts.regressions import find_regressions
from flakeboard.domain.analysis.verdicts.streaks import TrunkStreak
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
class JudgedHistory:
    series: Series
    standing: Ints  # for each row of the series
    history: TestHistory
    history_rows: Ints  # in the series
    history_standing: Ints
    sample: Flags  # the rows of the history that the flake rate is estimated from
    proof: Proof | None
    period: Period
    ongoing: list[TrunkStreak]  # regressions that nothing has mended, in variants that still run the test
    abandoned: list[TrunkStreak]  # those in variants that no longer do
    stopped_variants: frozenset[int]
    from_outside: Flags  # rows of the history in breakages that began with no change of code
    brought: Flags  # rows of the history on an unmerged change that seems to have brought a flake


def judge(
    timeline: Timeline, outage: Flags, series: Series, stopped_variants: frozenset[int] = frozenset()
) -> JudgedHistory:
    in_outage = outage[series.upload]
    executed_rows = rows_where((series.failed | series.passed) & ~in_outage)
    history = TestHistory(timeline, series if len(executed_rows) == len(series) else series[executed_rows])
    standing = np.where(in_outage, OUTAGE, COUNTED)
    if not history.failed.any():
        none = history.failed
        return JudgedHistory(
            series,
            standing,
            history,
            executed_rows,
            standing[executed_rows],
            ~none,
            None,
            Period(0, len(history)),
            [],
            [],
            stopped_variants,
            none,
            none,
        )

    never_passes = always_fails_here(history)
    stuck = stuck_on_a_runner(history)
    regressions = find_regressions(history, ~never_passes, stuck)
    among = ~never_passes & ~regressions.covered
    contradicted = flake_evidence.contradicted(history, among)
    requeued = flake_evidence.passed_on_requeue(history, among)
    proven = contradicted | requeued | (stuck & among)
    brought = brought_by_a_change(history, among, proven)
    among, proven = among & ~brought, proven & ~brought
    proof = _proof(history, among, contradicted & among, requeued, stuck & among)
    sample = _sample(history, among, proven, flaky=proof is not None)

    history_standing = np.where(
        sample | (among & any_in_group(history.code_in_environment, proven)), COUNTED, WORK_IN_PROGRESS
    )
    history_standing[never_passes] = ALWAYS_FAILS_HERE
    if regressions.covered.any():
        never_here = (
            ~any_in_group(combined(history.variant, history.local), history.passed) & history.passed.any()
        )
        history_standing[regressions.covered] = REGRESSION
        history_standing[regressions.covered & never_here & ~history.local] = ALWAYS_FAILS_HERE
    standing[executed_rows] = history_standing
    return JudgedHistory(
        series=series,
        standing=standing,
        history=history,
        history_rows=executed_rows,
        history_standing=history_standing,
        sample=sample,
        proof=proof,
        period=find_period(history, sample, history.failed & (history_standing == COUNTED))
        if proof
        else Period(0, len(history)),
        ongoing=[each for each in regressions.ongoing if each.environment not in stopped_variants],
        abandoned=[each for each in regressions.ongoing if each.environment in stopped_variants],
        stopped_variants=stopped_variants,
        from_outside=regressions.from_outside,
        brought=brought,
    )


def _proof(
    history: TestHistory, among: Flags, contradicted: Flags, requeued: Flags, stuck: Flags
) -> Proof | None:
    if contradicted.any() and flake_evidence.is_conclusive(history, contradicted):
        return Proof(Evidence.SAME_CODE, count(contradicted))
    if requeued.any():
        return Proof(Evidence.REQUEUE, count(requeued))
    if occasions := flake_evidence.scattered_occasions(history, among):
        return Proof(Evidence.SCATTER, occasions)
    return Proof(Evidence.RUNNER, count(stuck)) if stuck.any() else None


def _sample(history: TestHistory, among: Flags, proven: Flags, *, flaky: bool) -> Flags:
    """The executions of good code.

    Unmerged work is taken or left as a whole. Keeping its passes and dropping its failures would
    understate the rate, and keeping only what was re-run would overstate it.
    """
    landed: Flags = among & (history.on_trunk | ((history.line == QUEUE) & ~_conflicts(history, proven)))
    unmerged = among & ~landed
    if not (unmerged & history.failed).any() and not flaky:
        return among
    if flaky:
        branches = unmerged & (history.line == BRANCH) & ~_broken_by_branch(history, proven | landed)
        if _fail_alike(history, branches, landed, proven):
            landed = landed | branches
    if proven.any() and not (landed & history.failed).any():
        # Seen only in unmerged work, the flake has to be measured there, on the code that is known to pass.
        return landed | (unmerged & history.passed_in_environment) | proven
    return landed


def _fail_alike(history: TestHistory, branches: Flags, landed: Flags, proven: Flags) -> bool:
    """CI is compared with CI and local with local, since branches are not spread evenly over the two."""
    more, fewer = [], []
    for side in (history.local, ~history.local):
        failures, runs = side & branches & history.failed, count(side & branches)
        if not runs:
            continue
        on_trunk = count(side & landed & history.failed), count(side & landed)
        more.append((count(failures & ~proven), runs, *on_trunk))
        fewer.append((*on_trunk, count(failures), runs))
    return min(excess_p(more), excess_p(fewer)) >= UNLIKELY


def _conflicts(history: TestHistory, proven: Flags) -> Flags:
    """Failures in a merge queue after which the author altered the change."""
    failures: Flags = history.red & (history.line == QUEUE) & ~proven
    if not failures.any():
        return failures
    change = history.timeline.lineage.change[history.upload]
    latest = dict(zip(history.branch.tolist(), change.tolist(), strict=True))
    altered: Flags = change != np.array([latest[branch] for branch in history.branch.tolist()])
    return failures & altered


def _broken_by_branch(history: TestHistory, trusted: Flags) -> Flags:
    """Failures in a way that the flake is not known for, and branches on which the test never passed."""
    known = history.signature[trusted & history.failed]
    known = known[~is_any_of(known, np.array(history.timeline.empty_signatures))]
    strange = (
        history.red & ~history.passed_in_environment & ~is_any_of(history.signature, known) & (len(known) > 0)
    )
    often = np.bincount(history.branch, history.red)[history.branch] >= PERSISTENT_FAILURES
    broken: Flags = (strange | (often & ~any_in_group(history.branch, history.passed))) & ~trusted
    return broken
