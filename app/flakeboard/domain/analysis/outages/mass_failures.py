"""Uploads in which far more tests failed than usual."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, any_in_group
from flakeboard.domain.analysis.summaries import FAILED, PASSED, SKIPPED
from flakeboard.domain.analysis.thresholds import (
    ALIKE_SHARE,
    ANY_SHARE,
    FAR_MORE,
    FEWEST_TESTS,
    MANY_TESTS,
    MASS_TESTS,
    MOST,
    NEARLY_ALL,
)
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.history import NO_ID

# Tests, and share of the tests executed, that make a failure massive. Any one pair will do.
WITH_ONE_SIGNATURE = ((FEWEST_TESTS, MOST), (MASS_TESTS, ALIKE_SHARE), (MANY_TESTS, 0))
WITH_ANY_SIGNATURES = ((FEWEST_TESTS, NEARLY_ALL), (MASS_TESTS, ANY_SHARE))


@dataclass(frozen=True, slots=True)
class MassFailure:
    uploads: tuple[int, ...]  # the shards of one job that were hit
    failed: Ints  # slots of the tests that failed against expectation
    executed: Ints
    signature: int  # the commonest that says something, or NO_ID
    wiped_out: bool  # some shard has next to nothing left


@dataclass(frozen=True, slots=True)
class _FailureCounts:
    failed: Ints
    signatures: Ints
    executed: Ints
    expected: float

    @property
    def share(self) -> float:
        return len(self.failed) / max(len(self.executed), 1)


def find_mass_failures(timeline: Timeline) -> list[MassFailure]:
    """Oldest first. Each one found is left out of what counts as usual, which may bring others to light."""
    jobs: dict[int, list[int]] = defaultdict(list)
    for row in np.flatnonzero(_worth_a_look(timeline)).tolist():
        jobs[int(timeline.job[row])].append(row)
    by_peers: dict[int, list[list[int]]] = defaultdict(list)
    for rows in jobs.values():
        by_peers[int(timeline.peers[rows[0]])].append(rows)

    found: list[MassFailure] = []
    for peers, pending in by_peers.items():
        is_alone = np.ptp(timeline.job[timeline.peers == peers]) == 0  # no other run of its kind to go by
        counts = sum(
            map(timeline.by_slot, timeline.totals if is_alone else [timeline.totals[peers]]),
            np.zeros(1, np.intp),
        )
        usual = np.array([counts[FAILED], counts[PASSED] + counts[FAILED]])
        while pending:
            judged = [(rows, _judge_job(timeline, rows, usual)) for rows in pending]
            hit = [mass for _, mass in judged if mass]
            found += hit
            usual -= _per_test(timeline, np.array([row for mass in hit for row in mass.uploads], np.intp))
            pending = [rows for rows, mass in judged if not mass] if hit else []
    return sorted(found, key=lambda mass: mass.uploads)


def _worth_a_look(timeline: Timeline) -> Flags:
    """By upload, whether its job, or any shard of it, failed enough."""
    own = np.bincount(timeline.failures.upload, minlength=len(timeline)), timeline.executed
    failed, executed = (np.bincount(timeline.job, each)[timeline.job] for each in own)
    enough = _reaches(WITH_ONE_SIGNATURE, *own)
    return any_in_group(timeline.job, enough | _reaches(WITH_ONE_SIGNATURE, failed, executed))


def _reaches(thresholds: Sequence[tuple[int, float]], failed: Ints | int, executed: Ints | int) -> Flags:
    reached = [np.logical_and(failed >= tests, failed >= share * executed) for tests, share in thresholds]
    return np.asarray(np.any(reached, axis=0))


def _per_test(timeline: Timeline, rows: Ints) -> Ints:
    """By slot: failed attempts, then executed attempts."""
    counts = np.zeros((2, len(timeline.tests)), np.intp)
    for batch in timeline.attempts.batches(rows):
        slots = timeline.slot.take(batch.test)
        np.add.at(counts[0], slots[batch.outcome == FAILED], 1)
        np.add.at(counts[1], slots, (batch.outcome != SKIPPED).astype(np.intp))
    return counts


def _judge_job(timeline: Timeline, rows: list[int], usual: Ints) -> MassFailure | None:
    failures, runs = usual - _per_test(timeline, np.array(rows))
    rate = np.where(runs > 0, failures / np.maximum(runs, 1), 1.0)  # nothing is usual for a test never seen
    shards = {row: _upload_counts(timeline, row, rate) for row in rows}
    whole = _joined(list(shards.values()))
    if _is_massive(whole):
        hit = [row for row, part in shards.items() if part.share * FAR_MORE >= whole.share]
    else:
        hit = [row for row, part in shards.items() if _is_massive(part)]
    if not hit:
        return None
    part = _joined([shards[row] for row in hit])
    least, share = WITH_ANY_SIGNATURES[0]
    wiped_out = any(shards[row].share >= share and len(shards[row].failed) >= least for row in hit)
    return MassFailure(
        tuple(hit),
        part.failed,
        part.executed,
        int(np.bincount(part.signatures, minlength=1).argmax()),
        wiped_out,
    )


def _upload_counts(timeline: Timeline, row: int, rate: Floats) -> _FailureCounts:
    attempts = timeline.attempts[row]
    slots = timeline.slot.take(attempts.test)
    # A test that mostly fails is expected to, and is left out on both sides.
    long_enough: Flags = (rate[slots] <= MOST) & (attempts.outcome != SKIPPED)
    places = np.flatnonzero(long_enough & (attempts.outcome == FAILED))
    failed, firsts = np.unique(slots[places], return_index=True)
    signatures = (
        np.full(len(failed), NO_ID) if attempts.signature is None else attempts.signature[places[firsts]]
    )
    executed = np.flatnonzero(np.bincount(slots[long_enough]))
    said = timeline.reason[signatures[~np.isin(signatures, timeline.empty_signatures)]]
    return _FailureCounts(failed, said, executed, float(np.minimum(rate[slots[long_enough]], 1).sum()))


def _joined(shards: list[_FailureCounts]) -> _FailureCounts:
    return _FailureCounts(
        np.concatenate([part.failed for part in shards]),
        np.concatenate([part.signatures for part in shards]),
        np.concatenate([part.executed for part in shards]),
        sum(part.expected for part in shards),
    )


def _is_massive(part: _FailureCounts) -> bool:
    failed, executed = len(part.failed), len(part.executed)
    alike = int(np.unique(part.signatures, return_counts=True)[1].max(initial=0))
    return failed >= FAR_MORE * part.expected and bool(
        _reaches(WITH_ONE_SIGNATURE, alike, executed) or _reaches(WITH_ANY_SIGNATURES, failed, executed)
    )
