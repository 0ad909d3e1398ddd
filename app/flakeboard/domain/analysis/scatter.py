"""The evidence of a flake where nothing is ever re-run: one failure that keeps coming back and going away."""

from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, count, distinct, is_any_of, streaks
from flakeboard.domain.analysis.episodes import (
    STALE_SECONDS,
    Episode,
    count_separate,
    episodes,
    is_one_bad_spell,
    may_inherit,
)
from flakeboard.domain.analysis.lineage import BRANCH, QUEUE
from flakeboard.domain.analysis.same_code import may_be_edits
from flakeboard.domain.analysis.trail import Trail
from flakeboard.domain.statistics import excess_p

# A test may well be broken and mended twice. Three times in one way, or four in any, is a flake.
ALIKE_OCCASIONS = 3
ANY_OCCASIONS = 4
# Not even unreported work in progress breaks one test this often.
PLENTY_OF_OCCASIONS = 20
# A failure that its branch went on to mend is what work in progress looks like, so it cannot stand alone.
UNMENDED_OCCASIONS = 2
# A flake does not know which branch it is on. Failures this much likelier off the default one are changes'.
BRANCH_BIAS = 0.01
# Below this share of a test's runs, the default branch is tested too rarely to be expected to show a flake.
RARELY_ON_TRUNK = 0.1
# A burst is up to this many occasions, within this share of a test's runs, of which this share failed.
BURST_OCCASIONS, BURST_SHARE, BURST_DENSITY = 10, 0.15, 0.1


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
    if is_one_bad_spell(trail) or _is_one_burst(trail, failures, found):
        return 0
    if count_separate(found) < PLENTY_OF_OCCASIONS:
        edits = may_be_edits(trail)
        failures, found = failures & ~edits, [each for each in found if not edits[each.rows].all()]
    adrift = trail.timeline.lineage.adrift[trail.upload]
    placed = [episode for episode in found if not adrift[episode.rows[0]]]
    if (separate := count_separate(placed)) >= ANY_OCCASIONS:
        return separate
    if len(placed) < len(found):
        inherited = np.any([np.zeros_like(adrift), *(may_inherit(trail, each) for each in placed)], axis=0)
        found = [episode for episode in found if not inherited[episode.rows[0]]]
    signatures, counts = np.unique(trail.signature[failures], return_counts=True)
    best = 0
    for signature in signatures[counts >= ALIKE_OCCASIONS].tolist():
        alike = failures & (trail.signature == signature)
        occasions = _occasions(trail, alike, [each for each in found if each.signature == signature])
        if _are_enough(trail, among, alike, occasions):
            best = max(best, occasions.total)
    return best


def _is_one_burst(trail: Trail, failures: Flags, found: list[Episode]) -> bool:
    """Where no run names its branch, one regression shows as a burst: stale branches amid fresh ones."""
    if trail.timeline.default_branch is not None or len(found) > BURST_OCCASIONS:
        return False
    rows = np.flatnonzero(failures)
    longest = BURST_SHARE * len(trail)
    if not trail.unsure.any():  # nothing shows that there are branches at all
        longest = min(longest, len(rows) / BURST_DENSITY)
    return bool(np.ptp(trail.at[rows]) <= STALE_SECONDS and np.ptp(rows) <= longest)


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
