"""The evidence of a flake: failures on code that also passed or, where nothing is re-run, one failure
that keeps coming back and going away.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import (
    NONE,
    Flags,
    any_in_group,
    combined,
    count,
    distinct,
    is_any_of,
    order_by,
    rows_where,
    streaks,
    unique,
)
from flakeboard.domain.analysis.lineage import BRANCH, QUEUE
from flakeboard.domain.analysis.thresholds import (
    BURST_SHARE,
    HABIT_OCCASIONS,
    INCIDENT_SECONDS,
    MOST,
    OCCASIONS,
    RARELY_ON_TRUNK,
    TWICE,
    UNLIKELY,
)
from flakeboard.domain.analysis.verdicts.history import TestHistory
from flakeboard.domain.analysis.verdicts.streaks import (
    TrunkStreak,
    count_separate,
    is_one_burst,
    may_inherit,
    trunk_streaks,
)
from flakeboard.domain.statistics import excess_p


def contradicted(history: TestHistory, among: Flags) -> Flags:
    """Failures whose code also passed, in the same variant and in CI or on the same machine."""
    return among & history.failed & history.passed_in_environment


def is_conclusive(history: TestHistory, failures: Flags) -> bool:
    """Whether contradicted failures cannot be put down to something that a person did between runs."""
    if (failures & ~history.local).any():
        return True
    if (failures & any_in_group(combined(history.run, history.variant), history.passed)).any():
        return True
    if _is_amid_reruns(history, failures):
        return True
    # Between two local runs a person may have started a service, so one change of outcome is not enough.
    failures = failures & ~may_be_edits(history)
    rows = order_by(history.environment)
    starts, stops = streaks(history.failed[rows], history.environment[rows])
    so_far = np.append(0, np.cumsum(failures[rows]))
    return count(so_far[stops] > so_far[starts]) >= TWICE


def _is_amid_reruns(history: TestHistory, failures: Flags) -> bool:
    """Whether it failed between two passes, while a script ran the same code over and over."""
    failures = failures & history.timeline.lineage.much_rerun[history.upload]
    for code_in_environment in unique(history.code_in_environment[failures]):
        passes = np.flatnonzero((history.code_in_environment == code_in_environment) & history.passed)
        if (failures & (history.code_in_environment == code_in_environment))[passes[0] : passes[-1]].any():
            return True
    return False


def may_be_edits(history: TestHistory) -> Flags:
    """Failures that may be unreported work in progress, which breaks a test in a new way each time."""
    doubted: Flags = history.red & history.unsure
    if not doubted.any():
        return doubted
    ways = Counter(
        way
        for way, _ in set(
            zip(history.signature[history.red].tolist(), history.code[history.red].tolist(), strict=True)
        )
    )
    usual, versions = ways.most_common(1)[0]
    if versions > MOST * ways.total():
        doubted &= history.signature != usual
    return doubted


def passed_on_requeue(history: TestHistory, among: Flags) -> Flags:
    """Failures in a merge queue whose change passed when it was queued again, unaltered."""
    failures: Flags = among & history.red & (history.line == QUEUE)
    if not failures.any():
        return failures
    change = history.timeline.lineage.change[history.upload]
    cleared: Flags = (
        failures & (change != NONE) & any_in_group(combined(change, history.variant), history.passed)
    )
    # A neighbour that never got through may have broken every entry behind it.
    for culprit in np.flatnonzero(failures & ~cleared):
        near = np.abs(history.at - history.at[culprit]) <= INCIDENT_SECONDS
        cleared &= ~(near & (history.signature == history.signature[culprit]))
    return cleared


@dataclass(frozen=True, slots=True)
class Occasions:
    """Separate occasions of failure, none of which can have inherited another's bad code."""

    landed: int  # on the default branch, in its merge queue, or on code that was merged as it was
    left: int  # on the last commit of a branch
    mended: int  # on a branch that moved on

    @property
    def total(self) -> int:
        return self.landed + self.left + self.mended


def scattered_occasions(history: TestHistory, among: Flags) -> int:
    """On how many separate occasions the test failed, or 0 if changes of code could explain them."""
    failures = among & history.red
    if count(failures) < OCCASIONS or not history.passed.any() or is_one_burst(history):
        return 0
    found = trunk_streaks(history, among, history.environment)
    edits = may_be_edits(history)
    failures, found = failures & ~edits, [each for each in found if not edits[each.rows].all()]
    unknown_commit = history.timeline.lineage.unknown_commit[history.upload]
    placed = [streak for streak in found if not unknown_commit[streak.rows[0]]]
    if (separate := count_separate(placed)) >= HABIT_OCCASIONS:
        return separate
    if len(placed) < len(found):
        inherited = np.any(
            [np.zeros_like(unknown_commit), *(may_inherit(history, each) for each in placed)], axis=0
        )
        found = [streak for streak in found if not inherited[streak.rows[0]]]
    signatures, counts = np.unique(history.signature[failures], return_counts=True)
    best = 0
    for signature in signatures[counts >= OCCASIONS].tolist():
        alike = failures & (history.signature == signature)
        occasions = _occasions(history, alike, [each for each in found if each.signature == signature])
        if _are_enough(history, among, alike, occasions):
            best = max(best, occasions.total)
    return best


def _occasions(history: TestHistory, failures: Flags, found: list[TrunkStreak]) -> Occasions:
    for streak in found:
        # What passed elsewhere on the same code can only have been inherited within its own variant.
        harmless = history.code_passed[streak.rows].all()
        passed_there = history.passed & is_any_of(history.code, history.code[streak.rows])
        spared = is_any_of(history.variant, history.variant[passed_there]) & harmless
        failures = failures & ~(may_inherit(history, streak) & ~spared)
    lineage = history.timeline.lineage
    tip, merged = lineage.tip[history.upload], lineage.merged[history.upload]
    on_branch = failures & (history.line == BRANCH) & ~history.local
    landed = distinct(history.branch[(failures & (history.line == QUEUE)) | (on_branch & tip & merged)])
    left = distinct(history.branch[on_branch & tip & ~merged])
    mended = distinct(history.branch[on_branch]) - distinct(history.branch[on_branch & tip])
    # Branches that fail one after the other, with no pass between them, have met one fault.
    failure_streaks = len(streaks(history.failed, np.zeros(len(history), np.intp))[0])
    return Occasions(min(count_separate(found) + landed, failure_streaks), min(left, failure_streaks), mended)


def _are_enough(history: TestHistory, among: Flags, failures: Flags, occasions: Occasions) -> bool:
    if occasions.landed >= OCCASIONS:
        return True
    trunk, branches = among & history.on_trunk, among & (history.line == BRANCH)
    if count(trunk) < RARELY_ON_TRUNK * count(trunk | branches):
        # A regression that nobody saw on the default branch fails the branches of one stretch of time.
        is_spread = np.ptp(rows_where(failures)) > BURST_SHARE * len(history)
        return bool(is_spread) and occasions.landed + occasions.left >= HABIT_OCCASIONS
    # A failure that its branch went on to mend is what work in progress looks like, so it cannot stand alone.
    # A flake fails as often on the default branch, so branches must not fail clearly more.
    table = count(failures & branches), count(branches), count(failures & trunk), count(trunk)
    return (
        occasions.landed > 0
        and occasions.landed + occasions.left >= TWICE
        and occasions.total >= OCCASIONS
        and excess_p([table]) >= UNLIKELY
    )
