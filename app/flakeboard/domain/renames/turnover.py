"""Which tests vanished and which appeared within a history, and so which may have been renamed."""

from collections.abc import Sequence

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Ints, changes, numbered, rows_where
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.history import History
from flakeboard.domain.renames.matching import DatedName, Rename, likely_renames

MOST_SUGGESTED = 500


def suggest_renames(timeline: Timeline) -> list[Rename]:
    # Developers run a few tests at a time, which would make all the others look as if they had vanished.
    local = bool(timeline.local.all())
    rows, spans = rows_where(timeline.local == local), timeline.spans[local]
    starts = changes(timeline.run[rows])
    firsts = rows[starts]  # of each run
    if len(firsts) < 2:
        return []
    number = np.full(len(timeline) + 1, NONE)  # of each row's run; the spare last place is NONE's
    number[rows] = starts.cumsum() - 1
    first, last = number[spans.first], number[spans.last]
    # Names that are new in every run come and go by the thousand, and have no history to join. Those of
    # the last two runs may yet be a test that was renamed at once.
    fleeting = (first == last) & (first > 0) & (last < len(firsts) - 2)
    first[fleeting] = last[fleeting] = NONE
    if not (first > 0).any():
        return []

    def dated(tests: Ints, run: Ints) -> list[DatedName]:
        timeline.history.fetch_names(tests.tolist())
        names = timeline.history.names
        return [
            DatedName(test, names[test], timeline.uploads[firsts[run[test]]].at) for test in tests.tolist()
        ]

    def ran_together(rename: Rename) -> bool:
        runs = range(first[rename.new], last[rename.old] + 1)[:3]
        return any(_holds_both(timeline, rows_where(number == run).tolist(), rename) for run in runs)

    gone = dated(_vanished(timeline.history, last, newest_arrival=first.max()), last)
    return [
        rename
        for rename in likely_renames(gone, dated(rows_where(first > 0), first))[:MOST_SUGGESTED]
        if first[rename.old] < first[rename.new] and not ran_together(rename)
    ]


def _vanished(history: History, last: Ints, newest_arrival: int) -> Ints:
    """Tests whose neighbours have run without them, or whose whole file went before a new test came."""
    vanished = (last != NONE) & (last < newest_arrival)
    since = np.flatnonzero(last >= newest_arrival)
    if np.ptp(last[since]):
        history.fetch_names(since.tolist())
        place = numbered(
            (name.suite, name.container) for name in map(history.names.__getitem__, since.tolist())
        )
        last_of_place = np.zeros(len(since), np.intp)
        np.maximum.at(last_of_place, place, last[since])
        vanished[since] = last[since] < last_of_place[place]
    return np.flatnonzero(vanished)


def _holds_both(timeline: Timeline, run: Sequence[int], rename: Rename) -> bool:
    held = np.concatenate([timeline.attempts.held(row) for row in run])
    return rename.old in held and rename.new in held
