"""A simulated month of one team, with the truth about every test and upload."""

import random
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from benchmarks.accuracy.scoring import Labelled
from benchmarks.accuracy.teams import DAYS, Run, Schedule, Team
from flakeboard.domain.history import Attempts, History, Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env, Trigger

# How many tests in 600 have each role. The others always pass.
FLAKES = {
    "steady": 24,
    "retried": 5,
    "streaky": 5,  # a failure is likely to be repeated by the next run
    "one variant": 5,
    "one runner": 3,  # a runner goes bad for some runs
    "began": 5,
    "small cluster": 6,
    "large cluster": 70,
}
OTHERS = {
    "stopped": 5,  # a flake that somebody fixed early in the month; it counts neither way
    "regressed": 20,  # once or twice, and mended
    "broken": 6,
    "flaky, then broken": 4,
    "outside": 5,  # a dependency breaks unchanged code until a commit adapts to it
    "disabled": 3,  # broken, and then no longer run
    "wide regression": 70,
    "unfinished": 25,  # often broken by work in progress
    "race in a change": 4,  # flaky in one push of one pull request
    "laptop": 4,  # always fails on one machine
}
RATES = (0.01, 0.02, 0.05, 0.05, 0.1, 0.2, 0.4)
# A flake that failed less often than this counts neither way.
EVIDENT = 3
OUTAGE_SHARE = 0.02
OUTAGE_REACH = (0.02, 0.15, 0.4, 1)
SIGNATURES = {1: "Connection refused", 2: "Timeout waiting for the cluster", 3: "ImportError: no name"}
REFUSED, CLUSTERED, WIDE = SIGNATURES
WAYS = 8  # signatures for each test: its flake's, its regression's, and those of work in progress


@dataclass
class _Test:
    id: int
    role: str
    rate: float
    bad: list[range]  # merges
    day: float  # on which it changes
    pick: int  # chooses its variant, runner or change
    flaked: int = 0
    red_on_main: int = 0  # at the end


class Simulation:
    def __init__(self, team: Team, seed: int) -> None:
        self.team, self.rng = team, random.Random(f"{team.name} {seed}")
        self.numbers = np.random.default_rng(self.rng.getrandbits(32))
        self.schedule = Schedule(team, self.rng)
        self.wide_merge = self.rng.randrange(team.merges)
        self.tests = self._cast()
        self.uploads, self.attempts, self.cached, self.outages = [], {}, {}, {}
        self.lingering = {}  # by test and place: how many more runs will fail

    def labelled(self) -> Labelled:
        number = 0
        for run in self.schedule.runs():
            number += 1
            if self._execute(run, number) and self._is_rerun(run):
                number += 1
                self._execute(self._again(run), number)
        tests = range(1, self.team.tests + 1)
        names = {test: TestName("unit", f"module_{test // 10}", f"test_{test}") for test in tests}
        history = History(self.uploads, self.attempts, names, SIGNATURES, cached=self.cached)
        truth = dict.fromkeys(tests, "neither") | {test.id: self._truth(test) for test in self.tests}
        labels = {test: label for test, label in truth.items() if label}
        return Labelled(history, labels, self.outages, {test.id: test.role for test in self.tests})

    def _cast(self) -> list[_Test]:
        team, rng = self.team, self.rng
        counts = FLAKES | (OTHERS if team.merges > 1 else {})
        roles = [role for role, count in counts.items() for _ in range(round(count * team.tests / 600))]
        first = rng.randrange(team.tests - len(roles)) + 1
        tests = []
        for number, role in enumerate(roles, start=first):
            day = rng.uniform(0.75, 0.9) * DAYS if role == "began" else rng.uniform(0.2, 0.35) * DAYS
            test = _Test(number, role, rng.choice(RATES), [], day, rng.randrange(1000))
            test.bad = self._bad_merges(test)
            tests.append(test)
        return tests

    def _bad_merges(self, test: _Test) -> list[range]:
        merges, rng = self.team.merges, self.rng
        match test.role:
            case "regressed":
                firsts = rng.sample(range(1, merges - 9), rng.choice((1, 1, 2)))
                return [range(first, first + rng.choice((1, 1, 2, 4, 8))) for first in firsts]
            case "broken" | "flaky, then broken":
                return [range(merges - rng.randint(3, min(20, merges // 2)), merges)]
            case "disabled":
                return [range(self.schedule.head(test.day), merges)]
            case "outside":
                return [range(self.schedule.head(test.day) + rng.choice((1, 1, 3)))]
            case "wide regression":
                return [range(self.wide_merge, min(self.wide_merge + 1, merges - 1))]
        return []

    def _truth(self, test: _Test) -> str | None:
        if test.role in FLAKES:
            return "flaky" if test.flaked >= EVIDENT else None
        if test.role in ("broken", "flaky, then broken"):
            return "broken" if test.red_on_main >= EVIDENT else None
        return None if test.role == "stopped" else "neither"

    def _is_rerun(self, run: Run) -> bool:
        queued = run.origin.trigger is Trigger.MERGE_QUEUE
        return queued or (not run.unfinished and self.rng.random() < self.team.reruns)

    def _again(self, run: Run) -> Run:
        origin = replace(run.origin, started_at=run.origin.started_at + timedelta(minutes=15))
        if origin.trigger is Trigger.MERGE_QUEUE:
            origin = replace(origin, commit=f"{origin.commit}-again")
        return replace(run, origin=origin)

    def _execute(self, run: Run, number: int) -> bool:
        """Whether anything failed."""
        team, rng, in_ci = self.team, self.rng, run.origin.env is Env.CI
        red = False
        for variant in range(team.variants if in_ci else 1):
            runner = rng.randrange(team.runners) if team.runners else None
            host = f"runner-{f'{number}-{variant}' if runner is None else runner}"
            origin = replace(run.origin, variant=f"variant-{variant}", host=run.origin.host or host)
            upload = Upload(len(self.uploads) + 1, number, origin, origin.started_at)
            self.uploads.append(upload)
            red |= self._fill(upload, run, variant, runner if in_ci else None)
        return red

    def _fill(self, upload: Upload, run: Run, variant: int, runner: int | None) -> bool:
        team, rng, in_ci = self.team, self.rng, run.origin.env is Env.CI
        signature = np.zeros(team.tests + 1, np.int32)
        ran = self.numbers.random(team.tests + 1) >= team.cached
        held = np.arange(team.tests + 1) > 0
        outage = in_ci and team.merges > 1 and rng.random() < OUTAGE_SHARE
        fired = {
            "small cluster": rng.random() < 0.04,
            "large cluster": rng.random() < 0.03 * (team.merges == 1),
        }
        retried = []
        for test in self.tests:
            held[test.id] = test.role != "disabled" or run.day < test.day + 3
            if way := self._certain_failure(test, run):
                signature[test.id], ran[test.id] = way, True  # no cache keeps a failure
            elif ran[test.id] and rng.random() < self._chance(test, run, variant, runner, fired):
                signature[test.id] = CLUSTERED if test.role in fired else self._way(test)
                test.flaked += not outage and not run.unfinished
                retried += [test.id] * (test.role == "retried" and not outage)
            if (
                in_ci
                and run.origin.commit.startswith("merge")
                and not variant
                and ran[test.id]
                and not outage
            ):
                test.red_on_main = (test.red_on_main + 1) * bool(way)
        if outage:
            signature[self.numbers.random(len(ran)) < rng.choice(OUTAGE_REACH)] = REFUSED
        # Off the default branch, a wide regression is set aside whatever it is called.
        if not outage and (WIDE not in signature or run.origin.commit.startswith("merge")):
            self.outages[upload.id] = False
        elif np.count_nonzero(signature[ran] == REFUSED) >= EVIDENT:
            self.outages[upload.id] = True
        self._store(upload, np.flatnonzero(held & ran), signature, retried)
        if team.cached:
            self.cached[upload.id] = np.flatnonzero(held & ~ran).astype(np.int32)
        return np.count_nonzero(signature[held & ran]) > len(retried)

    def _store(self, upload: Upload, tests: np.ndarray, signature: np.ndarray, retried: list[int]) -> None:
        signatures = np.append(signature[tests], np.zeros(len(retried), np.int32))
        self.attempts[upload.id] = Attempts(
            test=np.append(tests, retried).astype(np.int32),
            outcome=(signatures > 0).astype(np.uint8),
            seconds=np.full(len(signatures), np.nan, np.float32),
            retry=(np.arange(len(signatures)) >= len(tests)).astype(np.uint8),
            signature=signatures,
        )

    def _way(self, test: _Test) -> int:
        """One flake in four fails in several ways."""
        return test.id * WAYS + (self.rng.choice((0, 2, 3)) if test.pick % 8 < 2 else 0)

    def _certain_failure(self, test: _Test, run: Run) -> int:
        """Its signature, or 0."""
        if any(run.base in merges for merges in test.bad) and (test.role != "outside" or run.day >= test.day):
            # Half of the regressions look just like the test's flake.
            return WIDE if test.role == "wide regression" else test.id * WAYS + test.pick % 2
        if test.role == "laptop" and run.origin.host == f"laptop-{test.pick % 3}":
            return test.id * WAYS
        if test.role == "unfinished" and run.unfinished:
            drawn = random.Random(test.id * 10_000 + run.change)
            return (drawn.random() < 0.06) * (test.id * WAYS + drawn.randrange(2, WAYS))
        return 0

    def _chance(self, test: _Test, run: Run, variant: int, runner: int | None, fired: dict) -> float:
        match test.role:
            case "steady" | "retried":
                return test.rate
            case "flaky, then broken":
                return min(test.rate, 0.1)
            case "one variant":
                return 0.35 * (variant == test.pick % self.team.variants)
            case "began":
                return 0.4 * (run.day >= test.day)
            case "stopped":
                return 0.3 * (run.day < test.day)
            case "streaky":
                return self._lingers((test.id, variant), 0.02, self.rng.choice((1, 2, 3, 5)))
            case "one runner" if runner is not None and runner == test.pick % self.team.runners:
                return self._lingers((test.id, runner), 0.03, self.rng.randint(5, 9))
            case "race in a change":
                return 0.5 * (run.change == test.pick % self.team.merges)
        return 0.9 * fired.get(test.role, 0)

    def _lingers(self, key: tuple[int, int], chance: float, runs: int) -> float:
        self.lingering[key] = max(0, self.lingering.get(key, 0) - 1) or runs * (self.rng.random() < chance)
        return float(self.lingering[key] > 0)
