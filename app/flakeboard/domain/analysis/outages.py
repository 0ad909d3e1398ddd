"""Which mass failures are outages, as opposed to a cluster of flakes or a wide breakage."""

from collections import Counter

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, distinct
from flakeboard.domain.analysis.census import FAILED, SKIPPED, Census
from flakeboard.domain.analysis.clusters import Victims, outside_clusters, victims_of
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.mass_failures import find_mass_failures
from flakeboard.domain.analysis.narrow_outages import find_narrow_outages
from flakeboard.domain.analysis.result import Outage
from flakeboard.domain.analysis.timeline import HOUR, Timeline
from flakeboard.domain.wording import plural

# The same tests still failing on the default branch are broken after this many commits and this long,
# or after many commits however fast they came.
LASTING_COMMITS, LASTING_SECONDS = 3, 6 * HOUR
MANY_COMMITS = 10
SAME_TESTS = 0.8


def find_outages(timeline: Timeline, census: Census) -> Flags:
    """For each upload, whether it is an outage."""
    masses = find_mass_failures(timeline, census)
    events = [victims_of(mass) for mass in masses]
    for breakage in _lasting(timeline, events):
        events = [event for event in events if not (_overlap(event, breakage) and _since(event, breakage))]
    outage, massive = np.zeros(len(timeline), np.bool_), np.zeros(len(timeline), np.bool_)
    outage[[row for event in outside_clusters(timeline, census, events) for row in event.mass.uploads]] = True
    massive[[row for mass in masses for row in mass.uploads]] = True
    outage[list(find_narrow_outages(timeline, census, massive))] = True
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


def _overlap(one: Victims, other: Victims) -> bool:
    return (one.failed & other.failed).bit_count() >= SAME_TESTS * (one.failed | other.failed).bit_count()


def _since(event: Victims, start: Victims) -> bool:
    return event.mass.uploads >= start.mass.uploads


def _lasting(timeline: Timeline, events: list[Victims]) -> list[Victims]:
    """The start of each mass failure that the default branch has not recovered from. Outages end."""
    by_job = {int(timeline.job[event.mass.uploads[0]]): event for event in events}
    starts = []
    for peers in sorted({int(timeline.peers[event.mass.uploads[0]]) for event in events}):
        rows = np.flatnonzero((timeline.peers == peers) & (timeline.lineage.line == TRUNK))
        spell: list[Victims] = []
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
