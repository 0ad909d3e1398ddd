"""Whether a test has stopped running, judged by its own rhythm: some tests run only at night."""

import numpy as np

from flakeboard.domain.analysis.arrays import Ints, distinct
from flakeboard.domain.analysis.timeline import DAY, Timeline

# A test has stopped once it has been absent this many times as long as usual, both in time and in runs.
PATIENCE = 3
LEAST_MISSED_RUNS = 5
# The usual gap is a long one, such as a weekend, though not the very longest.
USUAL_GAP = 0.95
# A test that ran only once has no rhythm yet, and may be a weekly one.
LONGEST_RHYTHM = 7 * DAY


def has_stopped(timeline: Timeline, executed: Ints) -> bool:
    """`executed` holds the uploads in which the test passed or failed, oldest first."""
    if not len(executed):
        return False
    # What CI no longer runs guards nothing, whatever developers still run.
    local = bool(timeline.local[executed].all())
    executed = executed[timeline.local[executed] == local]
    side = np.flatnonzero(timeline.local == local)
    later = side[timeline.run[side] > timeline.run[executed[-1]]]
    missed = distinct(timeline.run[later])
    if missed < LEAST_MISSED_RUNS:
        return False
    absent = timeline.at[later].max() - timeline.at[executed[-1]]
    runs, firsts = np.unique(timeline.run[executed], return_index=True)
    if len(runs) == 1:
        return bool(absent > LONGEST_RHYTHM)
    run_gaps = np.diff(np.searchsorted(np.unique(timeline.run[side]), runs))
    time_gaps = np.diff(timeline.at[executed[firsts]])
    return bool(
        missed > PATIENCE * np.quantile(run_gaps, USUAL_GAP)
        and absent >= PATIENCE * np.quantile(time_gaps, USUAL_GAP)
    )
