"""Builds simulated histories for the analysis, run by run."""

import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from flakeboard.domain.analysis.project import analyse
from flakeboard.domain.analysis.verdicts.reasons import assess_quiet
from flakeboard.domain.history import UNKNOWN_COUNT, Attempts, History, Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.parsed_reports import Outcome

START = datetime(2026, 3, 2, tzinfo=UTC)
OUTCOMES = {"p": Outcome.PASSED, "f": Outcome.FAILED, "s": Outcome.SKIPPED}


def sha(label):
    return hashlib.sha1(str(label).encode()).hexdigest()


@dataclass(frozen=True)
class Did:
    """One execution. `attempts` is a letter for each: "fp" failed and then passed on retry.

    "c" is a result that a cache restored.
    """

    attempts: str = "p"
    seconds: float | None = 0.1
    message: str | None = None  # by default, one of the test's own
    assertions: int = UNKNOWN_COUNT
    variant: str | None = None
    worker: int = 0


@dataclass(frozen=True)
class Part:
    """One upload, before it is given an id."""

    run: object
    origin: Origin
    results: tuple[tuple[str, Did], ...]
    marked_outage: bool | None = None


def steady(number, did="p", prefix="steady"):
    return {f"{prefix}_{n}": did for n in range(number)}


class Story:
    """Runs an hour apart, in CI on `main` and each on a new commit, unless told otherwise."""

    def __init__(self, every=timedelta(hours=1), **defaults):
        self.parts = []
        self.now = START
        self.every = every
        self.defaults = {"env": Env.CI, "branch": "main", **defaults}
        self.collection_errors = set()

    def run(self, results, *, shard_of=None, marked_outage=None, **facts):
        """`results` maps a name to a `Did`, to its letters, or to a list of either for repeats."""
        self.now += self.every
        facts = {"commit": f"commit {len(self.parts)}", "started_at": self.now, **self.defaults, **facts}
        facts["commit"] = None if facts["commit"] is None else sha(facts["commit"])
        facts["ancestors"] = tuple(map(sha, facts.get("ancestors", ())))
        rows = tuple(
            (name, Did(did) if isinstance(did, str) else did)
            for name, each in results.items()
            for did in (each if isinstance(each, list) else [each])
        )
        run = len(self.parts) if shard_of is None else shard_of
        self.parts.append(Part(run, Origin(**facts), rows, marked_outage))
        return self

    def local(self, results, **facts):
        return self.run(results, **{"env": Env.LOCAL, "host": "laptop", **facts})

    def series(self, letters, **facts):
        """One run for each letter, of a test called `subject`."""
        for letter in letters:
            self.run({"subject": letter}, **facts)
        return self

    def history(self, default_branch=None):
        return history_of(self.parts, default_branch, self.collection_errors)

    def analysed(self, default_branch=None):
        return Findings(self.history(default_branch))

    @property
    def subject(self):
        return self.analysed()["subject"]


def history_of(parts, default_branch=None, collection_errors=()):
    """Ids are handed out in order of arrival, as a server would."""
    tests, signatures, runs, uploads, attempts, cached = {}, {}, {}, [], {}, {}
    for number, part in enumerate(parts, start=1):
        variants = tuple(dict.fromkeys(did.variant for _, did in part.results if did.variant))
        rows = [
            (
                tests.setdefault(name, len(tests) + 1),
                OUTCOMES[letter],
                np.nan if did.seconds is None else did.seconds,
                retry,
                signatures.setdefault(did.message or f"{name} failed", len(signatures) + 1)
                if letter == "f"
                else 0,
                variants.index(did.variant) + 1 if did.variant else 0,
                did.assertions,
                UNKNOWN_COUNT,
                did.worker,
            )
            for name, did in part.results
            for retry, letter in enumerate(did.attempts)
            if letter != "c"
        ]
        if restored := [name for name, did in part.results if did.attempts == "c"]:
            cached[number] = np.array([tests.setdefault(name, len(tests) + 1) for name in restored], np.int32)
        types = "int32", "uint8", "float32", "uint8", "int32", "int32", "int32", "int32", "int32"
        attempts[number] = Attempts(
            *(np.array([row[n] for row in rows], kind) for n, kind in enumerate(types))
        )
        run = runs.setdefault(part.run, len(runs) + 1)
        received = START + timedelta(days=40, seconds=number)
        uploads.append(Upload(number, run, part.origin, received, variants, True, part.marked_outage))
    names = {
        test: TestName(
            "suite", name.rpartition("::")[0] or "module", name, stand_in=name in collection_errors
        )
        for name, test in tests.items()
    }
    texts = {key: text for text, key in signatures.items()}
    return History(uploads, attempts, names, texts, default_branch, cached=cached)


def in_shards(parts, shards):
    """Each CI upload divided among shards, a test staying whole in one."""
    divided = []
    for part in parts:
        number = shards if part.origin.env == Env.CI else 1
        shard = {name: place % number for place, name in enumerate(dict(part.results))}
        for n in range(number):
            divided.append(replace(part, results=tuple(row for row in part.results if shard[row[0]] == n)))
    return divided


class Findings:
    """An analysis, looked up by the names of tests."""

    def __init__(self, history):
        self.history = history
        self.analysis = analyse(history)
        self.overview = self.analysis.overview
        self.ids = {names.name: test for test, names in history.names.items()}

    def __getitem__(self, name):
        test, tallies = self.ids[name], self.analysis.tallies
        counts = tallies.counts[tallies.test == test].sum(axis=(0, 1)).tolist()
        return self.analysis.assessments.get(test) or assess_quiet(
            counts[Outcome.PASSED], counts[Outcome.SKIPPED], cached=tallies.cached[tallies.test == test].any()
        )

    def called(self, verdict):
        return {name for name in self.ids if self[name].verdict == verdict}

    def executions(self, name):
        return self.analysis.executions([self.ids[name]])[self.ids[name]]

    def divergences(self):
        return {(name, each.kind, each.side) for name in self.ids for each in self[name].divergences}

    def clues(self):
        return {(name, clue.kind) for name in self.ids for clue in self[name].clues}

    def names(self, tests):
        return [self.history.names[test].name for test in tests]
