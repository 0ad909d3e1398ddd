"""Reads a real project's history from a file in the format that docs/accuracy.md describes."""

import gzip
import json
from dataclasses import fields
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.accuracy.scoring import Labelled
from flakeboard.domain.failures.signatures import signature_of
from flakeboard.domain.history import NO_ID, Attempts, History, Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env, Origin, Trigger
from flakeboard.domain.parsed_reports import Failure, Outcome

_PARSERS = {
    "env": Env,
    "trigger": Trigger,
    "started_at": datetime.fromisoformat,
    "dirty": lambda value: str(value).lower() == "true",
    "ancestors": lambda value: tuple(filter(None, value.split(","))),
    "pull_request": int,
    "run_attempt": int,
}


def read(path: Path) -> Labelled:
    """Tests are numbered from 0 in the file, and from 1 in a history."""
    data = json.loads(gzip.decompress(path.read_bytes()))
    rosters = [[test + 1 for first, end in spans for test in range(first, end)] for spans in data["rosters"]]
    ids: dict[str, int] = {}
    signatures = [
        ids.setdefault(signature_of(Failure(**one, output="")), len(ids) + 1) for one in data["failures"]
    ]
    uploads, attempts, runs = [], {}, {}
    for number, run in enumerate(data["runs"], start=1):
        origin = _origin(run["params"])
        key = (origin.run, origin.run_attempt, origin.commit) if origin.run else number
        uploads.append(Upload(number, runs.setdefault(key, len(runs) + 1), origin, origin.started_at))
        failed = {test + 1: signatures[failure] for test, failure in run["failed"]}
        attempts[number] = _attempts(rosters[run["ran"]], rosters[run["skipped"]], failed)
    names = {test: TestName("", *pair) for test, pair in enumerate(data["tests"], start=1)}
    labels = {
        each["test"] + 1: each["label"] if each["label"] in ("flaky", "broken") else "neither"
        for each in data["labels"]
        if each["label"] != "unclear"
    }
    history = History(uploads, attempts, names, {number: text for text, number in ids.items()})
    return Labelled(history, labels, window_days=data["window_days"])


def _origin(params: dict) -> Origin:
    known = {field.name for field in fields(Origin)} & params.keys()
    return Origin(**{name: _PARSERS.get(name, str)(params[name]) for name in known})


def _attempts(ran: list[int], skipped: list[int], failed: dict[int, int]) -> Attempts:
    test = np.array([*ran, *skipped], np.int32)
    signature = np.full(len(test), NO_ID, np.int32)
    places = np.flatnonzero(np.isin(test, list(failed)))
    signature[places] = [failed[each] for each in test[places].tolist()]
    outcome = np.where(signature != NO_ID, Outcome.FAILED, Outcome.PASSED).astype(np.uint8)
    outcome[len(ran) :] = Outcome.SKIPPED
    unknown = np.full(len(test), np.nan, np.float32)
    return Attempts(test, outcome, unknown, np.zeros(len(test), np.uint8), signature)
