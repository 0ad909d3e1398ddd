"""Which mass failures are outages, as opposed to a cluster of flakes or a wide breakage."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, distinct
from flakeboard.domain.analysis.census import FAILED, SKIPPED, Census
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.mass_failures import MassFailure, find_mass_failures
from flakeboard.domain.analysis.result import Outage
from flakeboard.domain.analysis.timeline import HOUR, Timeline
from flakeboard.domain.analysis.wording import plural

# Two mass failures pick on the same tests if their overlap goes this far from chance towards complete,
# and lies this many standard deviations above chance.
AGREEMENT = 0.25
DEVIATIONS = 4
# A cluster may lie within what an outage takes down, so they must be of a size too.
TIMES_LARGER = 3
# The same tests failing together on this many separate occasions are flaky, if the occasions share their
# code or the tests are few. So are any that do it so often that it is no longer an event.
CLUSTER_OCCASIONS = 3
FEW_TESTS, FEW_SHARE_OF_SUITE = 50, 0.2
ROUTINE_OCCASIONS, ROUTINE_SHARE_OF_RUNS = 5, 0.1
MANY_OCCASIONS, MOST_TESTS = 20, 500
# The same tests still failing on the default branch are broken after this many commits and this long,
# or after many commits however fast they came.
LASTING_COMMITS, LASTING_SECONDS = 3, 6 * HOUR
MANY_COMMITS = 10
SAME_TESTS = 0.8


@dataclass(frozen=True, slots=True)
class _Victims:
    """A mass failure's tests as sets of bits, which are quick to compare."""

    mass: MassFailure
    failed: int
    executed: int


def find_outages(timeline: Timeline, census: Census) -> Flags:
    """For each upload, whether it is an outage."""
    masses = find_mass_failures(timeline, census)
    events = [_Victims(mass, _bits(mass.failed), _bits(mass.executed)) for mass in masses]
    for breakage in _lasting(timeline, events):
        events = [event for event in events if not (_overlap(event, breakage) and _since(event, breakage))]
    outage = np.zeros(len(timeline), np.bool_)
    for family in _families(events):
        if not _is_cluster(timeline, census, family):
            outage[[row for event in family for row in event.mass.uploads]] = True
    for row, upload in enumerate(timeline.uploads):
        if upload.marked_outage is not None:
            outage[row] = upload.marked_outage
    return outage


def describe_outage(timeline: Timeline, row: int) -> Outage:
    upload, attempts = timeline.uploads[row], timeline.attempts[row]
    failing = np.flatnonzero(attempts.outcome == FAILED)
    failing = failing[np.unique(attempts.test[failing], return_index=True)[1]]
    tests = distinct(attempts.test[attempts.outcome != SKIPPED])
    signatures = Counter([] if attempts.signature is None else attempts.signature[failing].tolist())
    for mute in timeline.mute:
        del signatures[mute]
    texts = timeline.history.signatures
    commonest = min(signatures, key=lambda key: (-signatures[key], texts.get(key, "")), default=None)
    summary = f"{len(failing):,} of {plural(tests, 'test')} failed"
    if commonest is not None and signatures[commonest] > 1:
        summary += f", {signatures[commonest]:,} of them in the same way"
    if timeline.lineage.line[row] != TRUNK and not upload.marked_outage:
        summary += ". The code was not merged, so the change itself may be the cause"
    return Outage(
        upload.id, upload.run, len(failing), tests, commonest, f"{summary}.", bool(upload.marked_outage)
    )


def _bits(slots: Ints) -> int:
    return int.from_bytes(np.packbits(np.bincount(slots) > 0, bitorder="little").tobytes(), "little")


def _overlap(one: _Victims, other: _Victims) -> bool:
    return (one.failed & other.failed).bit_count() >= SAME_TESTS * (one.failed | other.failed).bit_count()


def _since(event: _Victims, start: _Victims) -> bool:
    return event.mass.uploads >= start.mass.uploads


def _lasting(timeline: Timeline, events: list[_Victims]) -> list[_Victims]:
    """The start of each mass failure that the default branch has not recovered from. Outages end."""
    by_job = {int(timeline.job[event.mass.uploads[0]]): event for event in events}
    starts = []
    for peers in sorted({int(timeline.peers[event.mass.uploads[0]]) for event in events}):
        rows = np.flatnonzero((timeline.peers == peers) & (timeline.lineage.line == TRUNK))
        spell: list[_Victims] = []
        for job in dict.fromkeys(timeline.job[rows[::-1]].tolist()):
            if job not in by_job or (spell and not _overlap(by_job[job], spell[0])):
                break
            spell.append(by_job[job])
        firsts = [event.mass.uploads[0] for event in spell]
        commits = distinct(timeline.lineage.code[firsts])
        if commits >= MANY_COMMITS or (
            commits >= LASTING_COMMITS and np.ptp(timeline.at[firsts]) >= LASTING_SECONDS
        ):
            starts.append(spell[-1])
    return starts


def _families(events: list[_Victims]) -> list[list[_Victims]]:
    """Groups of mass failures that draw on the same tests."""
    families: list[list[_Victims]] = []
    pools: list[_Victims] = []  # for each family, all the tests that it has hit

    def join(event: _Victims) -> bool:
        for number, pool in enumerate(pools):
            if _pick_alike(event, pool):
                families[number].append(event)
                pools[number] = _Victims(
                    pool.mass, pool.failed | event.failed, pool.executed | event.executed
                )
                return True
        return False

    for event in events:
        if not join(event):
            families.append([event])
            pools.append(event)
    # An early one may have been too unlike any other, and yet fit the pool that has since built up.
    strays = [event for family in families if len(family) < CLUSTER_OCCASIONS for event in family]
    kept = [number for number, family in enumerate(families) if len(family) >= CLUSTER_OCCASIONS]
    families, pools = [families[number] for number in kept], [pools[number] for number in kept]
    alone = [[event] for event in strays if not join(event)]
    return families + alone


def _pick_alike(one: _Victims, other: _Victims) -> bool:
    """Whether both picked on the same tests and spared the same others. An outage is not choosy."""
    smaller, larger = sorted((len(one.mass.failed), len(other.mass.failed)))
    if one.mass.wiped_out or other.mass.wiped_out or larger > TIMES_LARGER * smaller:
        return False
    shared = one.executed & other.executed
    tests, mine, theirs = (
        shared.bit_count(),
        (one.failed & shared).bit_count(),
        (other.failed & shared).bit_count(),
    )
    if not 0 < mine < tests or not 0 < theirs < tests:
        return False
    by_chance = mine * theirs / tests
    deviation = math.sqrt(by_chance * (tests - mine) * (tests - theirs) / (tests * (tests - 1)))
    surplus = (one.failed & other.failed).bit_count() - by_chance
    return surplus >= AGREEMENT * (min(mine, theirs) - by_chance) and surplus >= DEVIATIONS * deviation


def _is_cluster(timeline: Timeline, census: Census, family: list[_Victims]) -> bool:
    if len(family) < CLUSTER_OCCASIONS:
        return False
    firsts = np.sort([event.mass.uploads[0] for event in family])
    peers = np.isin(timeline.peers, timeline.peers[firsts])
    jobs = np.unique(timeline.job[peers])
    # An occasion is a spell of such jobs with no sound one between them.
    opens = np.append(True, np.diff(np.searchsorted(jobs, timeline.job[firsts])) > 1)
    occasions = firsts[opens]
    if np.bincount(timeline.lineage.code[occasions]).max() >= CLUSTER_OCCASIONS:
        return True
    suite = np.median(np.bincount(timeline.job, census.size)[timeline.job[firsts]])
    tests = np.median([len(event.mass.failed) for event in family])
    if tests <= min(FEW_TESTS, FEW_SHARE_OF_SUITE * suite):
        return len(occasions) >= CLUSTER_OCCASIONS
    if tests <= MOST_TESTS and len(occasions) >= MANY_OCCASIONS:
        return True
    return len(occasions) >= ROUTINE_OCCASIONS and len(family) >= ROUTINE_SHARE_OF_RUNS * len(jobs)
