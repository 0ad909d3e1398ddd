"""The simulated histories. Each is built once, and every measurement gets a copy of its own."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scale.filling import copy_to_postgres, fill
from benchmarks.scale.flakebox import Flakebox, running_flakebox
from benchmarks.scale.simulation import FoldedProject, Project, WideProject
from benchmarks.scale.site import Site, Upload, running_site, uploads_of
from tests.support.databases import Postgres

CLAIMED_CASES = 10
FEWEST_TESTS, FEWEST_RUNS = 400, 30


@dataclass(frozen=True)
class History:
    """Analysed, in a SQLite file."""

    project: Project
    runs: int
    file: Path

    def next_runs(self, count: int) -> list[list[Upload]]:
        return [uploads_of(self.project, self.runs + more) for more in range(count)]


class Histories:
    """`scale` shrinks the numbers of tests and runs."""

    def __init__(self, folder: Path, scale: float = 1) -> None:
        self._folder, self._scale = folder, scale
        self._built: dict[tuple[int, ...], History] = {}
        self._stack = ExitStack()

    def scaled(self, number: int, least: int = 1) -> int:
        return max(round(number * self._scale), least)

    def usual(self, runs: int, *, tests: int = 10_000, shards: int = 1, runs_a_day: int = 48) -> History:
        """One test in fifty is a flake, and some cases are in verification."""
        tests, runs = self.scaled(tests, FEWEST_TESTS), self.scaled(runs, FEWEST_RUNS)
        key = tests, runs, shards, runs_a_day
        if key not in self._built:
            project = Project(tests=tests, flakes=tests // 50, shards=shards, runs_a_day=runs_a_day)
            self._build(key, project, runs, CLAIMED_CASES)
        return self._built[key]

    def wide(self, flakes: int) -> History:
        key = (self.scaled(flakes, 2),)
        if key not in self._built:
            self._build(key, WideProject(flakes=key[0]), FEWEST_RUNS, claims=0)
        return self._built[key]

    def folded(self, flakes: int) -> History:
        key = self.scaled(flakes, 2), FoldedProject.RUNS
        if key not in self._built:
            self._build(key, FoldedProject(flakes=key[0]), FoldedProject.RUNS, claims=0)
        return self._built[key]

    @cached_property
    def flakebox(self) -> Flakebox:
        """It holds the runs of `usual(100)`."""
        history = self.usual(100)
        flakebox = self._stack.enter_context(running_flakebox())
        for run in range(history.runs):
            flakebox.record(*uploads_of(history.project, run))
        return flakebox

    def close(self) -> None:
        self._stack.close()

    def _build(self, key: tuple[int, ...], project: Project, runs: int, claims: int) -> None:
        file = self._folder / f"{'-'.join(map(str, key))}.db"
        fill(file, project, runs)
        with running_site(f"sqlite:///{file}") as site:
            _claim_fixes(site, project, runs, claims)
            site.fresh_verdicts()
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._built[key] = History(project, runs, file)


def _claim_fixes(site: Site, project: Project, run: int, claims: int) -> None:
    flakes = {project.names(test, run)[1]: test for test in project.flakes.tolist()}
    cases = site.read("/cases?kind=flaky&limit=100")["items"]
    if not cases:
        raise RuntimeError("No flake was found, so the analysis has not done its work.")
    for case in cases[: min(claims, -(-len(cases) // 2))]:
        fixed = [flakes[test["name"]] for test in case["tests"] if test["name"] in flakes]
        site.claim(case["id"], project.fix(fixed, run))


@contextmanager
def new_site(postgres: Postgres | None, history: History | None = None) -> Iterator[Site]:
    """A server that has just started, on an empty database or a copy of the history."""
    with ExitStack() as stack:
        if postgres:
            url = stack.enter_context(postgres.database())
            if history:
                copy_to_postgres(history.file, url)
        else:
            file = Path(stack.enter_context(TemporaryDirectory(prefix="flakeboard-bench-")), "flakeboard.db")
            url = f"sqlite:///{file}"
            if history:
                with shutil.copy(history.file, file).open() as copy:
                    os.fsync(copy.fileno())  # or the server's first checkpoint would pay for it
        yield stack.enter_context(running_site(url))
