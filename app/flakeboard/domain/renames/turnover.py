"""Which tests vanished and which appeared within a history, and so which may have been renamed."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.history import History, Upload
from flakeboard.domain.origin import Env
from flakeboard.domain.renames.matching import DatedName, Rename, likely_renames

MOST_SUGGESTED = 500

_Run = tuple[datetime, list[NDArray[np.int32]]]  # when it began, and the tests of each upload


def suggest_renames(history: History) -> list[Rename]:
    # Developers run a few tests at a time, which would make all the others look as if they had vanished.
    in_ci = [upload for upload in history.uploads if upload.origin.env is Env.CI]
    runs = _runs(history, in_ci or history.uploads)
    ids = np.array(sorted(history.names), np.int32)
    if len(runs) < 2 or not len(ids):
        return []
    first, last = _first_and_last_run(runs, ids)
    appeared = [DatedName(t, history.names[t], runs[run][0]) for t, run in first.items() if run > 0]
    if not appeared:
        return []
    vanished = _vanished(history, last, newest_arrival=max(first.values()))
    gone = [DatedName(test, history.names[test], runs[last[test]][0]) for test in vanished]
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
    runs = [(min(u.at for u in run), [history.attempts[u.id].test for u in run]) for run in shards.values()]
    return sorted(runs, key=lambda run: run[0])


def _first_and_last_run(runs: Sequence[_Run], ids: NDArray[np.int32]) -> list[dict[int, int]]:
    """For each test that ran, the place among `runs` of its first and of its last."""
    ends = []
    for order in (reversed(range(len(runs))), range(len(runs))):
        place = np.full(ids[-1] + 1, -1, np.int32)
        for number in order:
            for tests in runs[number][1]:
                place[tests] = number
        ran = ids[place[ids] >= 0]
        ends.append(dict(zip(ran.tolist(), place[ran].tolist(), strict=True)))
    return ends


def _vanished(history: History, last: dict[int, int], newest_arrival: int) -> list[int]:
    """Tests whose neighbours have run without them, or whose whole file went before a new test came."""
    places = {test: (history.names[test].suite, history.names[test].container) for test in last}
    last_of_place: dict[tuple[str, str], int] = {}
    for test, place in places.items():
        last_of_place[place] = max(last[test], last_of_place.get(place, 0))
    return [test for test, place in places.items() if last[test] < max(last_of_place[place], newest_arrival)]


def _ran_together(runs: Sequence[_Run], rename: Rename) -> bool:
    return any(
        all(any(test in tests for tests in run[1]) for test in (rename.old, rename.new)) for run in runs
    )
