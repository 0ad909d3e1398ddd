"""The one order in which uploads are read, whatever order they arrived in."""

from collections import defaultdict
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from flakeboard.domain.history import History, Upload
from flakeboard.domain.parsed_reports import Outcome

_Place = tuple[datetime, int, int, tuple[str, ...]]


class _RunUploads(NamedTuple):
    place: _Place
    in_order: list[Upload]
    as_given: list[Upload]


def in_order(history: History, known: dict[int, _RunUploads]) -> list[Upload]:
    """Runs from oldest to newest, each with its uploads side by side.

    Ids rise with arrival, so they order only what has no date. Ties between dated runs go by what
    the runs say of themselves, and then by what happened in them. `known` spares the next call some work.
    """
    runs: dict[int, list[Upload]] = defaultdict(list)
    for upload in history.uploads:
        runs[upload.run].append(upload)
    for run in known.keys() - runs.keys():
        del known[run]
    for run, given in runs.items():
        if run not in known or known[run].as_given != given:
            ordered = sorted(given, key=_place_in_run)
            known[run] = _RunUploads(_place(ordered[0]), ordered, given)

    place = attrgetter("place")
    by_place = sorted(map(known.__getitem__, sorted(runs)), key=place)
    groups = [[run.in_order for run in group] for _, group in groupby(by_place, place)]
    ties = [tied for tied in groups if len(tied) > 1]
    history.fetch_names(test for tied in ties for uploads in tied for test in _failed(history, uploads))
    for tied in ties:
        tied.sort(key=lambda uploads: _content(history, uploads))
    return [upload for group in groups for uploads in group for upload in uploads]


def _place(upload: Upload) -> _Place:
    origin = upload.origin
    code = origin.commit or "", origin.tree or "", origin.branch or ""
    facts = origin.env, *code, origin.run or "", origin.variant or ""
    return upload.at, 0 if origin.started_at else upload.id, origin.run_attempt or 1, facts


def _place_in_run(upload: Upload) -> tuple[_Place, str, str]:
    return _place(upload), upload.origin.shard or "", upload.origin.host or ""


def _failed(history: History, uploads: list[Upload]) -> list[int]:
    attempts = (history.attempts[upload.id] for upload in uploads)
    return [test for some in attempts for test in some.test[some.outcome == Outcome.FAILED].tolist()]


def _content(history: History, uploads: list[Upload]) -> tuple[list[str], list[str], int, float]:
    attempts = [history.attempts[upload.id] for upload in uploads]
    return (
        sorted({upload.origin.host or "" for upload in uploads}),
        sorted(str(history.names.get(test)) for test in _failed(history, uploads)),
        sum(map(len, attempts)),
        round(sum(float(np.nansum(some.seconds, dtype=np.float64)) for some in attempts), 3),
    )
