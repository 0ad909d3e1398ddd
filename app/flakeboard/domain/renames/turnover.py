"""Which tests vanished and which appeared within a history, and so which may have been renamed."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import numbered
from flakeboard.domain.history import History, Upload, presence
from flakeboard.domain.origin import Env
from flakeboard.domain.renames.matching import DatedName, Rename, likely_renames

MOST_SUGGESTED = 500

_Run = tuple[datetime, list[NDArray[np.int32]]]  # when it began, and the tests of each upload
_Places = NDArray[np.int32]  # by test id: a place among the runs
_NEVER = -1


def suggest_renames(history: History) -> list[Rename]:
    # Developers run a few tests at a time, which would make all the others look as if they had vanished.
    in_ci = [upload for upload in history.uploads if upload.origin.env is Env.CI]
    runs = _runs(history, in_ci or history.uploads)
    if len(runs) < 2:
        return []
    first, last = _first_and_last_run(runs)
    # Names that are new in every run come and go by the thousand, and have no history to join. Those of
    # the last two runs may yet be a test that was renamed at once.
    fleeting = (first == last) & (first > 0) & (last < len(runs) - 2)
    first[fleeting] = last[fleeting] = _NEVER
    if not (first > 0).any():
        return []
    appeared = _dated(history, np.flatnonzero(first > 0), runs, first)
    gone = _dated(history, _vanished(history, last, newest_arrival=first.max()), runs, last)
    return [
        rename
        for rename in likely_renames(gone, appeared)[:MOST_SUGGESTED]
        if first[rename.old] < first[rename.new]
        and not _ran_together(runs[first[rename.new] : last[rename.old] + 1][:3], rename)
    ]


def _runs(history: History, uploads: Sequence[Upload]) -> list[_Run]:
    shards = defaultdict(list)
    for upload in uploads:
        shards[upload.run].append(upload)
    runs = [(min(u.at for u in run), _tests_of(history, run)) for run in shards.values()]
    return sorted(runs, key=lambda run: run[0])


def _tests_of(history: History, run: Sequence[Upload]) -> list[NDArray[np.int32]]:
    ran = [history.attempts[upload.id].test for upload in run]
    return ran + [history.cached[upload.id] for upload in run if upload.id in history.cached]


def _first_and_last_run(runs: Sequence[_Run]) -> list[_Places]:
    columns = [(tests, number) for number, run in enumerate(runs) for tests in run[1]]
    size = len(presence(tests for tests, _ in columns))
    ends = []
    for order in (columns[::-1], columns):
        place = np.full(size, _NEVER, np.int32)
        # Of the uploads that share a column, only the one that would be written last is.
        final = {id(tests): position for position, (tests, _) in enumerate(order)}
        for position in sorted(final.values()):
            tests, number = order[position]
            place[tests] = number
        ends.append(place)
    return ends


def _dated(history: History, tests: NDArray[np.intp], runs: Sequence[_Run], run: _Places) -> list[DatedName]:
    history.fetch_names(tests.tolist())
    return [DatedName(test, history.names[test], runs[run[test]][0]) for test in tests.tolist()]


def _vanished(history: History, last: _Places, newest_arrival: int) -> NDArray[np.intp]:
    """Tests whose neighbours have run without them, or whose whole file went before a new test came."""
    vanished = (last != _NEVER) & (last < newest_arrival)
    since = np.flatnonzero(last >= newest_arrival)
    if np.ptp(last[since]):
        history.fetch_names(since.tolist())
        place = numbered(
            (name.suite, name.container) for name in map(history.names.__getitem__, since.tolist())
        )
        last_of_place = np.zeros(len(since), np.int32)
        np.maximum.at(last_of_place, place, last[since])
        vanished[since] = last[since] < last_of_place[place]
    return np.flatnonzero(vanished)


def _ran_together(runs: Sequence[_Run], rename: Rename) -> bool:
    return any(
        all(any(test in tests for tests in run[1]) for test in (rename.old, rename.new)) for run in runs
    )
