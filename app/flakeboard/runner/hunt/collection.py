"""Asks pytest what the command would run, and finds the hunted test in it."""

import difflib
import math
import os
from dataclasses import dataclass

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.hunts.adapter import CollectedSuite
from flakeboard.domain.hunts.recipe import ALONE, file_of
from flakeboard.domain.runners import pytest
from flakeboard.runner.hunt.adapter import CommandError, HuntJob
from flakeboard.runner.hunt.steered import Event, run_pytest

NEAR_MATCHES = 5


@dataclass(frozen=True)
class Collection:
    suite: CollectedSuite
    collected: tuple[str, ...]  # in pytest's own order, with those that the command deselects
    files: dict[str, str]  # absolute paths, by node id
    folder: str  # where pytest was started
    paths: tuple[str, ...]  # the files, folders and node ids that the command names
    options: frozenset[str]  # all that pytest and its plugins know
    overridden: frozenset[str]  # those that were set, and that a hunt switches off
    root: str  # where node ids start
    uncollected: frozenset[str]  # files that were skipped whole, or could not be imported

    @property
    def is_reordered(self) -> bool:
        places = {test: place for place, test in enumerate(self.collected)}
        return list(self.suite.tests) != sorted(self.suite.tests, key=places.__getitem__)

    def is_removed(self, node_id: str) -> bool:
        """As opposed to left out by the command, or in a file that cannot be imported."""
        file = file_of(node_id)
        if file not in self.files:
            return not os.path.exists(os.path.join(self.root, file))
        is_whole = file not in self.uncollected and not any("::" in path for path in self.paths)
        return is_whole and node_id != file and node_id not in self.collected

    def argument(self, node_id: str) -> str:
        """Node ids start at pytest's root folder, but its arguments at the current one."""
        file = file_of(node_id)
        return os.path.relpath(self.files[file], self.folder) + node_id.removeprefix(file)


def collect(job: HuntJob) -> Collection | None:
    """None if pytest was out of reach, but there are reports to go by."""
    events, ended = run_pytest(job, job.command, {"mode": "collect"}, ALONE, lambda _: math.inf)
    collections = events.of("collect")
    if not collections:
        if job.reports:
            return None
        raise CommandError(
            f"The command ended with code {ended.code} before pytest had collected any test. If it runs"
            " pytest through tox or a container, hunt with the pytest command inside instead.",
            ended.output,
        )
    # A script may start pytest several times.
    for found in collections:
        if test := _resolve(job.test, found):
            selected = dict.fromkeys(found["selected"])
            tests = tuple(selected if test in selected else [*selected, test])
            return Collection(
                CollectedSuite(test, tests, tuple(found["files"])),
                tuple(dict.fromkeys([*found["collected"], *tests])),
                found["files"],
                found["folder"],
                tuple(found["paths"]),
                frozenset(found["options"]),
                frozenset(found["overridden"]),
                found["root"],
                frozenset(file_of(problem["id"]) for problem in events.of("uncollected")),
            )
    for problem in events.of("uncollected"):
        if problem["id"] == file_of(job.test):
            verb = "skipped" if problem["outcome"] == "skipped" else "could not import"
            raise CommandError(f"pytest {verb} {problem['id']}. Mend that first.", problem["message"])
    raise NotFoundError(
        no_such_test(job.test, [test for found in collections for test in found["collected"]])
    )


def names_pytest(job: HuntJob) -> bool:
    return any(os.path.basename(word).removesuffix(".exe") in pytest.RUNNER.programs for word in job.command)


def may_be_node_id(test: str) -> bool:
    return file_of(test).endswith(".py")


def no_such_test(wanted: str, known: list[str]) -> str:
    near = [test for test in known if wanted in test][:NEAR_MATCHES]
    near = near or difflib.get_close_matches(wanted, known, NEAR_MATCHES)
    advice = f"Did you mean: {', '.join(near)}?" if near else "Check its name and the paths in the command."
    return f"{wanted} is not among the command's {len(known):,} tests. {advice}"


def several_tests(wanted: str, found: list[str]) -> str:
    return f"{len(found):,} tests are called {wanted}. Name one, such as {', '.join(found[:NEAR_MATCHES])}."


def _resolve(wanted: str, found: Event) -> str | None:
    """Takes a node id, or the same with a path that is absolute or starts at the current folder."""
    file, separator, rest = wanted.partition("::")
    path = os.path.realpath(file)
    ids = [name + separator + rest for name, at in found["files"].items() if os.path.realpath(at) == path]
    return next((test for test in [wanted, *ids] if test in found["collected"]), None)
