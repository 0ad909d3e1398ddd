"""The evidence of a flake where nothing is ever re-run: one failure that keeps coming back and going away."""

from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, count, distinct, streaks
from flakeboard.domain.analysis.episodes import Episode, episodes, may_inherit
from flakeboard.domain.analysis.lineage import BRANCH, QUEUE
from flakeboard.domain.analysis.trail import Trail
from flakeboard.domain.statistics import excess_p

# A test may well be broken and mended twice. Three times in one way, or four in any, is a flake.
ALIKE_OCCASIONS = 3
ANY_OCCASIONS = 4
# A failure that its branch went on to mend is what work in progress looks like, so it cannot stand alone.
UNMENDED_OCCASIONS = 2
# A flake does not know which branch it is on. Failures this much likelier off the default one are changes'.
BRANCH_BIAS = 0.01
# Below this share of a test's runs, the default branch is tested too rarely to be expected to show a flake.
RARELY_ON_TRUNK = 0.1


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
    if count(failures) < ALIKE_OCCASIONS or not trail.passed.any():
        return 0
    found = episodes(trail, among, trail.lane)
    if (separate := _separate(found)) >= ANY_OCCASIONS:
        return separate
    signatures, counts = np.unique(trail.signature[failures], return_counts=True)
    best = 0
    for signature in signatures[counts >= ALIKE_OCCASIONS].tolist():
        alike = failures & (trail.signature == signature)
        occasions = _occasions(trail, alike, [each for each in found if each.signature == signature])
        if _are_enough(trail, among, alike, occasions):
            best = max(best, occasions.total)
    return best


def _separate(found: list[Episode]) -> int:
    """The most episodes that share no code."""
    number, reached = 0, NONE
    for episode in sorted(found, key=lambda episode: episode.last):
        if episode.first > reached:
            number, reached = number + 1, episode.last
    return number


def _occasions(trail: Trail, failures: Flags, found: list[Episode]) -> Occasions:
    for episode in found:
        # What passed elsewhere on the same code can only have been inherited within its own variant.
        harmless = trail.code_passed[episode.rows].all()
        passed_there = trail.passed & np.isin(trail.code, trail.code[episode.rows])
        spared = np.isin(trail.variant, trail.variant[passed_there]) & harmless
        failures = failures & ~(may_inherit(trail, episode) & ~spared)
    lineage = trail.timeline.lineage
    tip, merged = lineage.tip[trail.upload], lineage.merged[trail.upload]
    on_branch = failures & (trail.line == BRANCH) & ~trail.local
    landed = distinct(trail.branch[(failures & (trail.line == QUEUE)) | (on_branch & tip & merged)])
    left = distinct(trail.branch[on_branch & tip & ~merged])
    mended = distinct(trail.branch[on_branch]) - distinct(trail.branch[on_branch & tip])
    # Branches that fail one after the other, with no pass between them, have met one fault.
    spells = len(streaks(trail.failed, np.zeros(len(trail), np.intp))[0])
    return Occasions(min(_separate(found) + landed, spells), min(left, spells), mended)


def _are_enough(trail: Trail, among: Flags, failures: Flags, occasions: Occasions) -> bool:
    if occasions.landed >= ALIKE_OCCASIONS:
        return True
    trunk, branches = among & trail.on_trunk, among & (trail.line == BRANCH)
    if count(trunk) < RARELY_ON_TRUNK * count(trunk | branches):
        return occasions.landed + occasions.left >= ANY_OCCASIONS
    table = count(failures & branches), count(branches), count(failures & trunk), count(trunk)
    return (
        occasions.landed > 0
        and occasions.landed + occasions.left >= UNMENDED_OCCASIONS
        and occasions.total >= ALIKE_OCCASIONS
        and excess_p([table]) >= BRANCH_BIAS
    )
