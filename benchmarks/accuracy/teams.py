"""The simulated teams: how each works, and the runs that follow from that."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from flakeboard.domain.origin import Env, Origin, Trigger

START = datetime(2026, 3, 2, tzinfo=UTC)
DAYS = 30


@dataclass(frozen=True)
class Team:
    name: str
    tests: int = 600
    merges: int = 110
    variants: int = 2
    pull_requests: bool = True
    tests_main: bool = True
    merge_queue: bool = False
    scheduled_runs: int = 0  # of whatever the default branch holds at the time
    reruns: float = 0.4  # the share of flaky red runs that somebody runs again
    runners: int = 4  # 0 for single-use ones
    cached: float = 0.0  # the share of tests whose result a cache restores
    local_runs: int = 100
    names_branches: bool = True
    sends_ancestors: bool = False


TEAMS = (
    Team("pull requests", sends_ancestors=True),
    Team("merge queue", merge_queue=True, variants=1, runners=0, local_runs=0),
    Team("no reruns", reruns=0, variants=1, local_runs=0),
    Team(
        "nightly jobs", merges=30, variants=6, pull_requests=False, scheduled_runs=60, reruns=0, local_runs=0
    ),
    Team("caches, single-use runners", cached=0.6, runners=0, variants=1, sends_ancestors=True),
    Team("only pull requests tested", tests_main=False, reruns=0.1, variants=1, local_runs=0),
    Team("no branch names", names_branches=False, variants=1, reruns=0.1),
    Team("a merge every other day", merges=15, variants=1, local_runs=20),
    Team("small suite", tests=70, variants=1),
    Team(
        "one commit run 600 times",
        merges=1,
        pull_requests=False,
        scheduled_runs=600,
        variants=1,
        local_runs=0,
    ),
)


@dataclass(frozen=True)
class Run:
    origin: Origin
    base: int  # the newest merge that its code holds
    change: int | None = None  # the unmerged change in its code
    unfinished: bool = False  # the change still breaks some tests

    @property
    def day(self) -> float:
        return (self.origin.started_at - START) / timedelta(days=1)


@dataclass
class Schedule:
    team: Team
    rng: random.Random
    merged_on: list[float] = field(init=False)  # days

    def __post_init__(self) -> None:
        self.merged_on = [0, *sorted(self.rng.uniform(0, DAYS) for _ in range(self.team.merges - 1))]

    def runs(self) -> list[Run]:
        team = self.team
        runs = [run for merge in range(team.merges) for run in self._runs_of_change(merge)]
        for n in range(team.scheduled_runs):
            day = (n + 0.5) * DAYS / team.scheduled_runs
            runs.append(self._run(day, self.head(day), branch="main", trigger=Trigger.SCHEDULE))
        runs += [self._local_run(n) for n in range(team.local_runs)]
        if not team.names_branches:
            bare = {"branch": None, "trigger": None, "pull_request": None, "dirty": None}
            runs = [replace(run, origin=replace(run.origin, **bare)) for run in runs]
        return sorted(runs, key=lambda run: run.day)

    def head(self, day: float) -> int:
        return max(0, sum(merged <= day for merged in self.merged_on) - 1)

    def _runs_of_change(self, merge: int) -> Iterator[Run]:
        team, rng, day = self.team, self.rng, self.merged_on[merge]
        if team.pull_requests and merge:
            opened = max(0, day - rng.expovariate(1) - 0.05)
            base = max(0, min(self.head(opened), merge - 1) - rng.choice((0, 0, 0, 2, 5)))
            pushes = rng.choice((1, 1, 2, 3, 4))
            facts = {"branch": f"change-{merge}", "trigger": Trigger.PULL_REQUEST, "pull_request": merge}
            for push in range(pushes):
                at = opened + (day - opened) * push / pushes
                run = self._run(at, base, commit=f"change-{merge}-{push}", **facts)
                yield replace(run, change=merge, unfinished=push < pushes - 1)
        if team.merge_queue and merge:
            facts = {"branch": f"gh-readonly-queue/main/pr-{merge}-0", "trigger": Trigger.MERGE_QUEUE}
            yield self._run(day - 0.02, merge - 1, commit=f"queued-{merge}", **facts)
        if team.tests_main:
            yield self._run(day, merge, branch="main", trigger=Trigger.PUSH)

    def _local_run(self, number: int) -> Run:
        day, dirty = self.rng.uniform(0, DAYS), self.rng.random() < 0.6
        host = f"laptop-{self.rng.randrange(3)}"
        base = max(0, self.head(day) - self.rng.choice((0, 0, 1, 4)))
        run = self._run(day, base, env=Env.LOCAL, branch="main", dirty=dirty, host=host)
        return replace(run, change=-1 - number, unfinished=True) if dirty else run

    def _run(self, day: float, base: int, **facts: object) -> Run:
        known = range(base, max(base - 30, -1), -1) if self.team.sends_ancestors else ()
        usual = {
            "env": Env.CI,
            "commit": f"merge-{base}",
            "ancestors": tuple(f"merge-{merge}" for merge in known),
            "default_branch": "main" if self.team.names_branches else None,
            "started_at": START + timedelta(days=day),
        }
        return Run(Origin(**usual | facts), base)
