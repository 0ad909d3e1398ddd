"""Which mass failures are outages, as opposed to a cluster of flakes or a wide breakage."""

from collections import Counter, defaultdict

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, count, distinct
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.outages.clusters import FailureBitsets, bitsets_of, outside_clusters
from flakeboard.domain.analysis.outages.mass_failures import find_mass_failures
from flakeboard.domain.analysis.outages.narrow import find_narrow_outages
from flakeboard.domain.analysis.result import Outage
from flakeboard.domain.analysis.summaries import FAILED, PASSED, SKIPPED
from flakeboard.domain.analysis.thresholds import INCIDENT_SECONDS, MASS_TESTS, NEARLY_ALL, SEVERAL_COMMITS
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.wording import plural


def find_outages(timeline: Timeline) -> Flags:
    """For each upload, whether it is an outage."""
    events = [bitsets_of(mass) for mass in find_mass_failures(timeline)]
    for breakage in _lasting(timeline, events):
        events = [event for event in events if not (_overlap(event, breakage) and _since(event, breakage))]
    events = _not_following_the_code(timeline, events)
    outage, massive = np.zeros(len(timeline), np.bool_), np.zeros(len(timeline), np.bool_)
    outage[[row for event in outside_clusters(timeline, events) for row in event.mass.uploads]] = True
    massive[[row for event in events for row in event.mass.uploads]] = True
    outage[list(find_narrow_outages(timeline, massive))] = True
    marked = timeline.facts["marked_outage"]
    return np.where(marked == NONE, outage, marked > 0)


def describe_outage(timeline: Timeline, row: int) -> Outage:
    upload, attempts = timeline.uploads[row], timeline.attempts[row]
    failing = np.flatnonzero(attempts.outcome == FAILED)
    failing = failing[np.unique(attempts.test[failing], return_index=True)[1]]
    tests = distinct(attempts.test[attempts.outcome != SKIPPED])
    signatures = Counter([] if attempts.signature is None else attempts.signature[failing].tolist())
    for empty_signatures in timeline.empty_signatures:
        del signatures[empty_signatures]
    texts = timeline.history.signatures
    commonest = min(signatures, key=lambda key: (-signatures[key], texts.get(key, "")), default=None)
    summary = f"{len(failing):,} of {plural(tests, 'test')} failed"
    if commonest is not None:
        reason = timeline.reason[commonest]
        if (alike := sum(times for each, times in signatures.items() if timeline.reason[each] == reason)) > 1:
            summary += f", {alike:,} of them in the same way"
    if timeline.lineage.line[row] != TRUNK and not upload.marked_outage:
        summary += ". The code was not merged, so the change itself may be the cause"
    return Outage(
        upload.id, upload.run, len(failing), tests, commonest, f"{summary}.", bool(upload.marked_outage)
    )


def _not_following_the_code(timeline: Timeline, events: list[FailureBitsets]) -> list[FailureBitsets]:
    """Without those that fail the same tests in every variant that runs them on some code: a regression.

    A whole suite that fails, or an error that blames the infrastructure, is an outage even so.
    """
    by_code = defaultdict(list)
    for event in events:
        if not event.mass.wiped_out and not timeline.blames_infrastructure(event.mass.signature):
            by_code[int(timeline.lineage.code[event.mass.uploads[0]])].append(event.mass)
    regressions = set()
    for code, masses in by_code.items():
        if len({timeline.uploads[mass.uploads[0]].origin.variant for mass in masses}) == 1:
            continue
        passed = np.zeros(len(timeline.tests), np.bool_)
        for row in np.flatnonzero(timeline.lineage.code == code).tolist():
            attempts = timeline.attempts[row]
            passed[timeline.slot[attempts.test[attempts.outcome == PASSED]]] = True
        for mass in masses:
            spared_elsewhere = passed[mass.failed]
            if count(spared_elsewhere) < MASS_TESTS and np.mean(~spared_elsewhere) >= NEARLY_ALL:
                regressions.add(mass.uploads)
    return [event for event in events if event.mass.uploads not in regressions]


def _overlap(one: FailureBitsets, other: FailureBitsets) -> bool:
    return (one.failed & other.failed).bit_count() >= NEARLY_ALL * (one.failed | other.failed).bit_count()


def _since(event: FailureBitsets, start: FailureBitsets) -> bool:
    return event.mass.uploads >= start.mass.uploads


def _lasting(timeline: Timeline, events: list[FailureBitsets]) -> list[FailureBitsets]:
    """The start of each mass failure that the default branch has not recovered from. Outages end."""
    by_job = {int(timeline.job[event.mass.uploads[0]]): event for event in events}
    starts = []
    for peers in sorted({int(timeline.peers[event.mass.uploads[0]]) for event in events}):
        rows = np.flatnonzero((timeline.peers == peers) & (timeline.lineage.line == TRUNK))
        streak: list[FailureBitsets] = []
        for job in dict.fromkeys(timeline.job[rows[::-1]].tolist()):
            if job not in by_job or (streak and not _overlap(by_job[job], streak[0])):
                break
            streak.append(by_job[job])
        firsts = [event.mass.uploads[0] for event in streak]
        commits = distinct(timeline.lineage.code[firsts])
        if commits >= SEVERAL_COMMITS and np.ptp(timeline.at[firsts]) >= INCIDENT_SECONDS:
            starts.append(streak[-1])
    return starts
