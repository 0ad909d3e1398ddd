"""`sticky`: once the test has failed on a machine, it goes on failing there."""

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Ints, changes, count, distinct, order_by, unique
from flakeboard.domain.analysis.clues.sample import LEAST_FAILURES, Lead, Sample, counts, is_strong
from flakeboard.domain.findings import ClueKind
from flakeboard.domain.wording import listed

# The share of failures that the machine's next run must repeat. Below it, a bad week would pass for streaks.
REPEATS = 0.6


def comes_in_streaks(sample: Sample) -> bool:
    """Whether most failures follow another, whatever the machine."""
    return count(sample.failed[1:] & sample.failed[:-1]) >= REPEATS * count(sample.failed)


def sticky(sample: Sample) -> Lead | None:
    """Tries streaks by machine, and by machine and variant, since leftover state may belong to either."""
    if (sample.variant == sample.variant[0]).all():
        return _streaks(sample, sample.variant)
    leads = (_streaks(sample, variant) for variant in (np.zeros_like(sample.variant), sample.variant))
    return max(filter(None, leads), key=lambda lead: count(lead.within & sample.failed), default=None)


def _streaks(sample: Sample, variant: Ints) -> Lead | None:
    host, failed = sample.host, sample.failed
    # The first failure on each machine follows no other.
    if count(failed) - distinct(host[failed]) < LEAST_FAILURES:
        return None
    order = order_by(host, variant)
    follows, after_failure = np.zeros((2, len(host)), np.bool_)
    follows[order] = ~changes(host[order], variant[order]) & changes(
        sample.timeline.run[sample.upload[order]]
    )
    follows &= host != NONE
    after_failure[order[1:]] = failed[order[:-1]]
    within, outside = follows & after_failure, follows & ~after_failure
    table = counts(failed, within, outside)
    if table[0] < REPEATS * table[1] or not is_strong(table):
        return None
    # If a failure foretells one on the other machines too, the state that lingers is not the machine's.
    elsewhere = np.append(False, failed[:-1]) & changes(host) & ~changes(sample.local) & ~within
    if count(elsewhere & failed) > max(2, REPEATS / 2 * count(elsewhere)):
        return None
    machines = listed([sample.timeline.hosts[number] for number in unique(host[within & failed])])
    phrase = f"that came after a failure on the same machine ({machines})", "after a pass"
    return Lead(ClueKind.STICKY, within, outside, (host,), 1, phrase, within, machines)
