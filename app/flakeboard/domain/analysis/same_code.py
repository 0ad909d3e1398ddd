"""Failures on code that also passed: the direct evidence of a flake."""

from collections import Counter

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, any_in_group, combined, count, streaks, unique
from flakeboard.domain.analysis.lineage import QUEUE
from flakeboard.domain.analysis.thresholds import INCIDENT_SECONDS, MOST, TWICE
from flakeboard.domain.analysis.trail import Trail


def contradicted(trail: Trail, among: Flags) -> Flags:
    """Failures whose code also passed, in the same variant and in CI or on the same machine."""
    return among & trail.failed & trail.cell_passed


def is_conclusive(trail: Trail, failures: Flags) -> bool:
    """Whether contradicted failures cannot be put down to something that a person did between runs."""
    if (failures & ~trail.local).any():
        return True
    if (failures & any_in_group(combined(trail.run, trail.variant), trail.passed)).any():
        return True
    if _is_amid_reruns(trail, failures):
        return True
    # Between two local runs a person may have started a service, so one change of outcome is not enough.
    failures = failures & ~may_be_edits(trail)
    rows = np.argsort(trail.lane, kind="stable")
    starts, stops = streaks(trail.failed[rows], trail.lane[rows])
    so_far = np.append(0, np.cumsum(failures[rows]))
    return count(so_far[stops] > so_far[starts]) >= TWICE


def _is_amid_reruns(trail: Trail, failures: Flags) -> bool:
    """Whether it failed between two passes, while a script ran the same code over and over."""
    failures = failures & trail.timeline.lineage.much_rerun[trail.upload]
    for cell in unique(trail.cell[failures]):
        passes = np.flatnonzero((trail.cell == cell) & trail.passed)
        if (failures & (trail.cell == cell))[passes[0] : passes[-1]].any():
            return True
    return False


def may_be_edits(trail: Trail) -> Flags:
    """Failures that may be unreported work in progress, which breaks a test in a new way each time."""
    doubted: Flags = trail.red & trail.unsure
    if not doubted.any():
        return doubted
    ways = Counter(
        way
        for way, _ in set(
            zip(trail.signature[trail.red].tolist(), trail.code[trail.red].tolist(), strict=True)
        )
    )
    usual, versions = ways.most_common(1)[0]
    if versions > MOST * ways.total():
        doubted &= trail.signature != usual
    return doubted


def passed_on_requeue(trail: Trail, among: Flags) -> Flags:
    """Failures in a merge queue whose change passed when it was queued again, unaltered."""
    failures: Flags = among & trail.red & (trail.line == QUEUE)
    if not failures.any():
        return failures
    change = trail.timeline.lineage.change[trail.upload]
    cleared: Flags = failures & (change != NONE) & any_in_group(combined(change, trail.variant), trail.passed)
    # A neighbour that never got through may have broken every entry behind it.
    for culprit in np.flatnonzero(failures & ~cleared):
        near = np.abs(trail.at - trail.at[culprit]) <= INCIDENT_SECONDS
        cleared &= ~(near & (trail.signature == trail.signature[culprit]))
    return cleared
