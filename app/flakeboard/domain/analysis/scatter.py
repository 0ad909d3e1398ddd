"""The evidence of a flake where nothing is ever re-run: one failure that keeps coming back and going away."""

from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, count, distinct, is_any_of, rows_where, streaks
from flakeboard.domain.analysis.episodes import Episode, count_separate, episodes, is_one_burst, may_inherit
from flakeboard.domain.analysis.lineage import BRANCH, QUEUE
from flakeboard.domain.analysis.same_code import may_be_edits
from flakeboard.domain.analysis.thresholds import (
    BURST_SHARE,
    HABIT_OCCASIONS,
    OCCASIONS,
    RARELY_ON_TRUNK,
    TWICE,
    UNLIKELY,
)
from flakeboard.domain.analysis.trail import Trail
from flakeboard.domain.statistics import excess_p


@dataclass(frozen=True, slots=True)
class Occasions:
    """Separate occasions of failure, none of which can have inherited another's bad code."""

    landed: int  # on the default branch, in its merge queue, or on code that was merged as it was
    left: int  # on the last commit of a branch
    mended: int  # on a branch that moved on

    @property
    def total(self) -> int:
        return self.landed + self.left + self.mended


def scattered_occasions(trail: Trail, among: Flags) -> int:
    """On how many separate occasions the test failed, or 0 if changes of code could explain them."""
    failures = among & trail.red
    if count(failures) < OCCASIONS or not trail.passed.any() or is_one_burst(trail):
        return 0
    found = episodes(trail, among, trail.lane)
    edits = may_be_edits(trail)
    failures, found = failures & ~edits, [each for each in found if not edits[each.rows].all()]
    adrift = trail.timeline.lineage.adrift[trail.upload]
    placed = [episode for episode in found if not adrift[episode.rows[0]]]
    if (separate := count_separate(placed)) >= HABIT_OCCASIONS:
        return separate
    if len(placed) < len(found):
        inherited = np.any([np.zeros_like(adrift), *(may_inherit(trail, each) for each in placed)], axis=0)
        found = [episode for episode in found if not inherited[episode.rows[0]]]
    signatures, counts = np.unique(trail.signature[failures], return_counts=True)
    best = 0
    for signature in signatures[counts >= OCCASIONS].tolist():
        alike = failures & (trail.signature == signature)
        occasions = _occasions(trail, alike, [each for each in found if each.signature == signature])
        if _are_enough(trail, among, alike, occasions):
            best = max(best, occasions.total)
    return best


def _occasions(trail: Trail, failures: Flags, found: list[Episode]) -> Occasions:
    for episode in found:
        # What passed elsewhere on the same code can only have been inherited within its own variant.
        harmless = trail.code_passed[episode.rows].all()
        passed_there = trail.passed & is_any_of(trail.code, trail.code[episode.rows])
        spared = is_any_of(trail.variant, trail.variant[passed_there]) & harmless
        failures = failures & ~(may_inherit(trail, episode) & ~spared)
    lineage = trail.timeline.lineage
    tip, merged = lineage.tip[trail.upload], lineage.merged[trail.upload]
    on_branch = failures & (trail.line == BRANCH) & ~trail.local
    landed = distinct(trail.branch[(failures & (trail.line == QUEUE)) | (on_branch & tip & merged)])
    left = distinct(trail.branch[on_branch & tip & ~merged])
    mended = distinct(trail.branch[on_branch]) - distinct(trail.branch[on_branch & tip])
    # Branches that fail one after the other, with no pass between them, have met one fault.
    spells = len(streaks(trail.failed, np.zeros(len(trail), np.intp))[0])
    return Occasions(min(count_separate(found) + landed, spells), min(left, spells), mended)


def _are_enough(trail: Trail, among: Flags, failures: Flags, occasions: Occasions) -> bool:
    if occasions.landed >= OCCASIONS:
        return True
    trunk, branches = among & trail.on_trunk, among & (trail.line == BRANCH)
    if count(trunk) < RARELY_ON_TRUNK * count(trunk | branches):
        # A regression that nobody saw on the default branch fails the branches of one stretch of time.
        is_spread = np.ptp(rows_where(failures)) > BURST_SHARE * len(trail)
        return bool(is_spread) and occasions.landed + occasions.left >= HABIT_OCCASIONS
    # A failure that its branch went on to mend is what work in progress looks like, so it cannot stand alone.
    # And a flake does not know which branch it is on.
    table = count(failures & branches), count(branches), count(failures & trunk), count(trunk)
    return (
        occasions.landed > 0
        and occasions.landed + occasions.left >= TWICE
        and occasions.total >= OCCASIONS
        and excess_p([table]) >= UNLIKELY
    )
