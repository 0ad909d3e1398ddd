"""Flakes that an unmerged change has brought, for which the default branch is not to answer."""

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, count, distinct, is_any_of, rows_where
from flakeboard.domain.analysis.lineage import BRANCH, QUEUE
from flakeboard.domain.analysis.thresholds import UNLIKELY
from flakeboard.domain.analysis.trail import Trail
from flakeboard.domain.statistics import excess_p, surprise


def brought_by_a_change(trail: Trail, among: Flags, proven: Flags) -> Flags:
    """The executions of each such change. `proven` flags the failures that are known to be flakes."""
    brought = np.zeros(len(trail), np.bool_)
    unmerged = among & (trail.line == BRANCH)
    if not (suspects := proven & unmerged).any() or not (among & trail.on_trunk).any():
        return brought
    lineage = trail.timeline.lineage
    suspects &= ~(lineage.merged[trail.upload] & lineage.tip[trail.upload])
    flaked = proven | (among & trail.failed & (trail.on_trunk | (trail.line == QUEUE)))

    lone = _in_ways_of_their_own(trail, suspects, flaked)
    for branch in set(trail.branch[lone].tolist()):
        own = unmerged & (trail.branch == branch)
        trunk = among & trail.on_trunk & is_any_of(trail.lane, trail.lane[own & lone])
        if excess_p([(count(own & lone), count(own), 0, count(trunk))]) < UNLIKELY:
            brought |= own
    return brought | _made_far_worse(trail, among, unmerged, suspects, flaked)


def _in_ways_of_their_own(trail: Trail, suspects: Flags, flaked: Flags) -> Flags:
    """Flakes with a signature that only one change has shown."""
    lone = np.zeros(len(trail), np.bool_)
    for signature in set(trail.signature[suspects].tolist()):
        alike = flaked & (trail.signature == signature)
        if suspects[alike].all() and distinct(trail.branch[alike]) == 1:
            lone |= alike
    # One flake whose message varies is likelier than a new one in each change.
    return lone & (distinct(trail.branch[lone]) == 1 or (flaked & ~lone).any())


def _made_far_worse(trail: Trail, among: Flags, unmerged: Flags, suspects: Flags, flaked: Flags) -> Flags:
    """The change that flakes most, if it stands out even for being the worst of so many."""
    failures = np.bincount(trail.branch[suspects])
    branches = rows_where(failures > 1)
    if not len(branches):
        return np.zeros(len(trail), np.bool_)
    runs = np.bincount(trail.branch[unmerged])
    worst = branches[surprise(failures[branches], runs[branches], count(flaked), count(among)).argmax()]
    own: Flags = unmerged & (trail.branch == worst)
    trunk = among & trail.on_trunk & is_any_of(trail.lane, trail.lane[own & suspects])
    table = count(own & suspects), count(own), count(trunk & trail.failed), count(trunk)
    return own & (excess_p([table]) * count(runs > 0) < UNLIKELY)
