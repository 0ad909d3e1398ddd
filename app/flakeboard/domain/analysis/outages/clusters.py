"""Mass failures that keep picking on the same tests: a cluster of flakes, and no outage."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Ints, unique
from flakeboard.domain.analysis.outages.mass_failures import MassFailure
from flakeboard.domain.analysis.thresholds import (
    AGREEMENT,
    ANY_SHARE,
    BY_CHANCE,
    FAR_MORE,
    MANY_OCCASIONS,
    MANY_TESTS,
    NEARLY_ALL,
    OCCASIONS,
    TWICE,
)
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.statistics import excess_p


@dataclass(frozen=True, slots=True)
class FailureBitsets:
    """A mass failure's tests as sets of bits, which are quick to compare."""

    mass: MassFailure
    failed: int
    executed: int


def bitsets_of(mass: MassFailure) -> FailureBitsets:
    return FailureBitsets(mass, _bits(mass.failed), _bits(mass.executed))


def outside_clusters(timeline: Timeline, events: list[FailureBitsets]) -> list[FailureBitsets]:
    """The mass failures that no cluster of flakes accounts for."""
    left: list[FailureBitsets] = []
    flaky = 0
    for family in _families(events, _hit_same_tests, OCCASIONS):
        if _is_cluster(timeline, family):
            for event in family:
                flaky |= event.failed
        else:
            left += family
    # A cluster may fire in part, or at the same time as another.
    left = [
        event for event in left if (event.failed & flaky).bit_count() < NEARLY_ALL * len(event.mass.failed)
    ]

    reruns: dict[int, list[FailureBitsets]] = defaultdict(list)
    outages = []
    for event in sorted(left, key=lambda event: event.mass.uploads):
        row = event.mass.uploads[0]
        if timeline.lineage.much_rerun[row]:
            reruns[int(timeline.lineage.code[row])].append(event)
        else:
            outages.append(event)
    for some in reruns.values():
        for family in _families(some, _hit_same_tests_in_reruns, TWICE):
            if len(_occasions(timeline, family)) < TWICE:
                outages += family
    return outages


def _bits(slots: Ints) -> int:
    return int.from_bytes(np.packbits(np.bincount(slots) > 0, bitorder="little").tobytes(), "little")


def _families(
    events: list[FailureBitsets], alike: Callable[[FailureBitsets, FailureBitsets], bool], least: int
) -> list[list[FailureBitsets]]:
    """Groups of mass failures that draw on the same tests. Those of a group below `least` stand alone."""
    families: list[list[FailureBitsets]] = []
    pools: list[FailureBitsets] = []  # for each family, all the tests that it has hit

    def join(event: FailureBitsets) -> bool:
        for number, pool in enumerate(pools):
            if alike(event, pool):
                families[number].append(event)
                pools[number] = FailureBitsets(
                    pool.mass, pool.failed | event.failed, pool.executed | event.executed
                )
                return True
        return False

    for event in events:
        if not join(event):
            families.append([event])
            pools.append(event)
    # An early one may have been too unlike any other, and yet fit the pool that has since built up.
    strays = [event for family in families if len(family) < least for event in family]
    kept = [number for number, family in enumerate(families) if len(family) >= least]
    families, pools = [families[number] for number in kept], [pools[number] for number in kept]
    alone = [[event] for event in strays if not join(event)]
    return families + alone


def _hit_same_tests(one: FailureBitsets, other: FailureBitsets) -> bool:
    """Whether both failed, and spared, much the same tests. Flake clusters do, and outages do not."""
    # A cluster may lie within what an outage takes down, so they must be of a size too.
    smaller, larger = sorted((len(one.mass.failed), len(other.mass.failed)))
    if one.mass.wiped_out or other.mass.wiped_out or larger > FAR_MORE * smaller:
        return False
    return _are_twins(one, other) or _agree(one, other)


def _hit_same_tests_in_reruns(one: FailureBitsets, other: FailureBitsets) -> bool:
    if _are_twins(one, other):
        return True
    return not (one.mass.wiped_out or other.mass.wiped_out) and _agree(one, other)


def _are_twins(one: FailureBitsets, other: FailureBitsets) -> bool:
    """Hitting and sparing nearly the same tests needs no statistics, for which a suite may be too small."""
    shared = one.executed & other.executed
    hit = one.failed & shared, other.failed & shared
    spared = shared & ~one.failed, shared & ~other.failed
    return all(a and (a & b).bit_count() >= NEARLY_ALL * (a | b).bit_count() for a, b in (hit, spared))


def _agree(one: FailureBitsets, other: FailureBitsets) -> bool:
    shared = one.executed & other.executed
    tests, mine, theirs = (
        shared.bit_count(),
        (one.failed & shared).bit_count(),
        (other.failed & shared).bit_count(),
    )
    if not 0 < mine < tests or not 0 < theirs < tests:
        return False
    by_chance = mine * theirs / tests
    both = (one.failed & other.failed).bit_count()
    return (
        both - by_chance >= AGREEMENT * (min(mine, theirs) - by_chance)
        and excess_p([(both, mine, theirs - both, tests - mine)]) < BY_CHANCE
    )


def _is_cluster(timeline: Timeline, family: list[FailureBitsets]) -> bool:
    """The occasions must share their code, or the tests be few, or it be too frequent to be an event."""
    if len(family) < OCCASIONS:
        return False
    occasions = _occasions(timeline, family)
    if np.bincount(timeline.lineage.code[occasions]).max() >= OCCASIONS:
        return True
    firsts = [event.mass.uploads[0] for event in family]
    suite = np.median(np.bincount(timeline.job, timeline.size)[timeline.job[firsts]])
    tests = np.median([len(event.mass.failed) for event in family])
    if tests <= min(MANY_TESTS, ANY_SHARE * suite):
        return len(occasions) >= OCCASIONS
    return len(occasions) >= (OCCASIONS if timeline.lineage.may_be_reruns else MANY_OCCASIONS)


def _occasions(timeline: Timeline, family: list[FailureBitsets]) -> Ints:
    """The first upload of each streak of such jobs with no sound one between them."""
    firsts = np.sort([event.mass.uploads[0] for event in family])
    jobs = unique(timeline.job[np.isin(timeline.peers, timeline.peers[firsts])])
    occasions: Ints = firsts[np.append(True, np.diff(jobs.searchsorted(timeline.job[firsts])) > 1)]
    return occasions
