"""Outages that take down too small a share of the suite to be mass failures.

What gives them away is that one failure strikes tests in unrelated places, and other tests each time.
Flakes that share a cause are the same tests every time.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, count, distinct, unique
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.summaries import FAILED, PASSED
from flakeboard.domain.analysis.thresholds import (
    INCIDENT_SECONDS,
    LEAST_JOBS,
    NARROW_PLACES,
    NEARLY_ALL,
    OCCASIONS,
    TWICE,
)
from flakeboard.domain.analysis.timeline import Timeline

# The tests that failed in one way in one job, each with its upload.
_Burst = dict[int, int]


@dataclass(frozen=True, slots=True)
class _Incident:
    """Bursts in a row."""

    uploads: list[int]
    victims: set[int]


def find_narrow_outages(timeline: Timeline, massive: Flags) -> Iterator[int]:
    """Their uploads, leaving out those that are mass failures."""
    if timeline.job.max(initial=0) + 1 < LEAST_JOBS:
        return
    suite = np.bincount(timeline.job, timeline.size)
    for signature, failures in _widespread(timeline, massive).items():
        incidents = _incidents(timeline, _bursts(timeline, failures))
        if not incidents:
            continue
        tests = max(suite[timeline.job[incident.uploads]].max() for incident in incidents)
        if _look_random(incidents, tests):
            yield from _not_caused_by_code(timeline, incidents, signature)


def _widespread(timeline: Timeline, massive: Flags) -> dict[int, list[_Burst]]:
    """For each signature that ever failed enough tests at once, its failures by job, oldest first."""
    failures = timeline.failures
    # Whoever re-runs one commit dozens of times is looking for just such rare failures.
    long_enough = (~massive & ~timeline.lineage.much_rerun)[failures.upload]
    reasons = timeline.reason[failures.signature]
    signatures, tests, rows = (
        column[long_enough].astype(np.intp) for column in (reasons, failures.test, failures.upload)
    )
    pairs, sizes = np.unique(signatures * len(timeline) + timeline.job[rows], return_counts=True)
    chosen = np.isin(
        signatures, np.setdiff1d(pairs[sizes >= NARROW_PLACES] // len(timeline), timeline.empty_signatures)
    )
    timeline.history.fetch_names(unique(tests[chosen]).tolist())
    found: dict[int, dict[int, _Burst]] = defaultdict(lambda: defaultdict(dict))
    columns = signatures, timeline.job[rows], tests, rows
    for signature, job, test, row in zip(*(column[chosen].tolist() for column in columns), strict=True):
        found[signature][job][test] = row
    return {signature: list(jobs.values()) for signature, jobs in found.items()}


def _bursts(timeline: Timeline, failures: list[_Burst]) -> list[_Burst]:
    """Without the tests that have failed that way by themselves more than once."""
    own = Counter(test for some in failures if len(some) < NARROW_PLACES for test in some)
    wide = (some for some in failures if len(some) >= NARROW_PLACES)
    strange = ({test: row for test, row in some.items() if own[test] < TWICE} for some in wide)
    return [some for some in strange if _places(timeline, set(some)) >= NARROW_PLACES]


def _places(timeline: Timeline, tests: set[int]) -> int:
    names = filter(None, map(timeline.history.names.get, tests))
    return len({each.file or each.container for each in names})


def _incidents(timeline: Timeline, bursts: list[_Burst]) -> list[_Incident]:
    incidents: list[_Incident] = []
    latest: dict[int, _Incident] = {}
    for burst in bursts:
        uploads = sorted(set(burst.values()))
        place = int(timeline.place[uploads[0]])
        if place not in latest or not _goes_on(timeline, latest[place], uploads[0]):
            latest[place] = _Incident([], set())
            incidents.append(latest[place])
        latest[place].uploads.extend(uploads)
        latest[place].victims.update(burst)
    return incidents


def _goes_on(timeline: Timeline, incident: _Incident, row: int) -> bool:
    last = incident.uploads[-1]
    if timeline.at[row] - timeline.at[incident.uploads[0]] > INCIDENT_SECONDS:
        return False
    jobs = timeline.job[last:row][timeline.peers[last:row] == timeline.peers[row]]
    return set(jobs.tolist()) <= {timeline.job[last], timeline.job[row]}


def _look_random(incidents: list[_Incident], tests: float) -> bool:
    """Whether they hit about as many different tests as picking tests at random would."""
    spared = math.prod(1 - min(len(incident.victims) / tests, 1) for incident in incidents)
    return len(set().union(*(incident.victims for incident in incidents))) >= NEARLY_ALL * tests * (
        1 - spared
    )


def _not_caused_by_code(timeline: Timeline, incidents: list[_Incident], signature: int) -> list[int]:
    lineage = timeline.lineage
    cleared = [incident for incident in incidents if _is_cleared(timeline, incident)]
    # What outlasted a change of code, and never passed on any of it, is a regression.
    brief = [
        incident
        for incident in incidents
        if incident in cleared or distinct(lineage.code[incident.uploads]) == 1
    ]
    on_trunk = count(lineage.line[[incident.uploads[0] for incident in brief]] == TRUNK)
    infrastructure = timeline.blames_infrastructure(signature)
    if cleared or on_trunk >= OCCASIONS or (infrastructure and len(brief) >= TWICE):
        return [row for incident in brief for row in incident.uploads]
    return []


def _is_cleared(timeline: Timeline, incident: _Incident) -> bool:
    code_in_environment = timeline.lineage.code * len(timeline) + timeline.peers
    victims = np.array(sorted(incident.victims))
    cleared = np.zeros(len(victims), np.bool_)
    for key in unique(code_in_environment[incident.uploads]):
        some = [timeline.attempts[row] for row in np.flatnonzero(code_in_environment == key).tolist()]
        failed, passed = (
            np.isin(victims, np.concatenate([each.test[each.outcome == outcome] for each in some]))
            for outcome in (FAILED, PASSED)
        )
        cleared |= failed & passed
    return count(cleared) >= NEARLY_ALL * len(victims)
