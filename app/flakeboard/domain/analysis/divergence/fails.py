"""`fails`: the test fails far more often on one side."""

from dataclasses import replace
from functools import partial

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, any_in_group, changes, count
from flakeboard.domain.analysis.divergence.contrast import Pair, contrast
from flakeboard.domain.analysis.thresholds import DAY
from flakeboard.domain.analysis.verdicts.flake_evidence import may_be_edits
from flakeboard.domain.analysis.verdicts.history import TestHistory
from flakeboard.domain.analysis.verdicts.judgement import ALWAYS_FAILS_HERE, REGRESSION, JudgedHistory
from flakeboard.domain.findings import Divergence, DivergenceKind
from flakeboard.domain.origin import Env

LEAST_FAILURES = 3
TIMES_AS_OFTEN = 3
# A flake may have come or gone, so a side is compared only over the time, give or take, that both cover.
SLACK = DAY
# Fewer local runs of finished code than this cannot show that a test rarely fails there.
FEW_CLEAN_RUNS = 40


def fails(judgement: JudgedHistory) -> list[Divergence]:
    history, standing = judgement.history, judgement.history_standing
    eligible = judgement.sample.copy()
    if (ended := judgement.period.ended) is not None:
        eligible[: ended + 1] = False
    eligible |= standing == ALWAYS_FAILS_HERE
    # Broken on one side alone is a difference between the sides. Broken on both is not.
    if (regressed := standing == REGRESSION).any():
        for side in (history.local, ~history.local):
            eligible = eligible | (side & regressed & any_in_group(history.code, history.passed & ~side))
    if judgement.proof is None:
        eligible = eligible & ~(may_be_edits(history) & history.local & (standing != ALWAYS_FAILS_HERE))
    comparable = _while_both_ran(history) & changes(history.run, history.variant)
    eligible = eligible & comparable
    rule = partial(_rule, history.failed)
    found = contrast(history.timeline, history.upload, eligible, rule)
    unfinished = comparable & history.local & ~judgement.sample & (standing != REGRESSION)
    if count(eligible & history.local) >= FEW_CLEAN_RUNS or not unfinished.any():
        return found
    # Work in progress can only add failures, so it is safe for showing that CI fails more.
    of_ci = [
        replace(each, summary=f"{each.summary} The local runs include work in progress.")
        for each in contrast(history.timeline, history.upload, eligible | unfinished, rule)
        if each.side == Env.CI
    ]
    return of_ci or found


def _while_both_ran(history: TestHistory) -> Flags:
    moment = history.timeline.lineage.moment[history.upload]
    sides = np.sort(moment[history.local]), np.sort(moment[~history.local])
    if not all(map(len, sides)):
        return np.zeros(len(history), np.bool_)
    start, stop = max(side[0] for side in sides) - SLACK, min(side[-1] for side in sides) + SLACK
    covered: Flags = (start <= moment) & (moment <= stop)
    if not covered.all():
        covered |= any_in_group(history.code, history.local) & any_in_group(history.code, ~history.local)
    return covered


def _rule(failed: Flags, pair: Pair) -> Divergence | None:
    if count(failed & pair.here) < LEAST_FAILURES:
        return None
    failures, runs, other_failures, other_runs = pair.counts(failed)
    if failures * other_runs < TIMES_AS_OFTEN * other_failures * runs:
        return None
    here, there = pair.where
    summary = f"Failed {failures:,} of {runs:,} runs {here}, {other_failures:,} of {other_runs:,} {there}."
    return pair.divergence(DivergenceKind.FAILS, failed, summary)
