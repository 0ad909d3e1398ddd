"""The one order in which uploads are read, whatever order they arrived in."""

from collections import defaultdict
from datetime import datetime
from itertools import groupby

import numpy as np

from flakeboard.domain.history import History, Upload
from flakeboard.domain.reading import Outcome


def in_order(history: History) -> list[Upload]:
    """Runs from oldest to newest, each with its uploads side by side.

    Ids rise with arrival, so they order only what has no date. Ties between dated runs go by what
    the runs say of themselves, and then by what happened in them.
    """
    runs: dict[int, list[Upload]] = defaultdict(list)
    for upload in history.uploads:
        runs[upload.run].append(upload)
    for uploads in runs.values():
        uploads.sort(
            key=lambda upload: (*_place(upload), upload.origin.shard or "", upload.origin.host or "")
        )

    ordered = []
    for _, group in groupby(sorted(runs.values(), key=_run_place), key=_run_place):
        tied = list(group)
        if len(tied) > 1:
            tied.sort(key=lambda uploads: _content(history, uploads))
        ordered += [upload for uploads in tied for upload in uploads]
    return ordered


def _place(upload: Upload) -> tuple[datetime, int, int, tuple[str, ...]]:
    origin = upload.origin
    facts = origin.env, origin.commit, origin.tree, origin.branch, origin.run, origin.variant
    arrival = 0 if origin.started_at else upload.id
    return upload.at, arrival, origin.run_attempt or 1, tuple(fact or "" for fact in facts)


def _run_place(uploads: list[Upload]) -> tuple[datetime, int, int, tuple[str, ...]]:
    return _place(uploads[0])


def _content(history: History, uploads: list[Upload]) -> tuple[list[str], list[str], int, float]:
    attempts = [history.attempts[upload.id] for upload in uploads]
    failed = [test for some in attempts for test in some.test[some.outcome == Outcome.FAILED].tolist()]
    return (
        sorted({upload.origin.host or "" for upload in uploads}),
        sorted(str(history.names.get(test)) for test in failed),
        sum(map(len, attempts)),
        round(sum(float(np.nansum(some.seconds, dtype=np.float64)) for some in attempts), 3),
    )
