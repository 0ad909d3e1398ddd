"""Chooses the tests of a run that are worth repeating: the new ones, and those in the files of the change."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.hunts.recipe import file_of
from flakeboard.domain.hunts.repeats import Novelty, RepeatedTest
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.probe.observer.readback import attempts_in
from flakeboard.probe.reporting import git
from flakeboard.runner.execution import UploadPart
from flakeboard.wire.pull_requests import NewTests
from flakeboard.wire.tests import TestReference


@dataclass(frozen=True)
class ChangedFiles:
    base: str
    paths: Sequence[str]  # from the repository's root

    def holding(self, file: str) -> str | None:
        """A report's path may start at a folder of its runner's choosing, or be absolute."""
        own = "/" + file.replace("\\", "/").removeprefix("./")
        return next((p for p in self.paths if f"/{p}".endswith(own) or own.endswith(f"/{p}")), None)


@dataclass
class RepeatSelection:
    tests: dict[str, RepeatedTest] = field(default_factory=dict)  # in the run's order
    known_flaky: dict[str, None] = field(default_factory=dict)  # left out for that


@dataclass(frozen=True)
class UploadedTests:
    """One upload of the run. `typed` is what a hunt calls each parsed test."""

    parsed: ParsedReports
    typed: Sequence[str]
    upload: int | None


def typed_names(part: UploadPart) -> list[str]:
    """The probe knows a test's file and suites, where its names may not. Its reports must still exist."""
    by_names: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for _, path in part.reports if part.sessions else ():
        for attempt in attempts_in(path):
            by_names[attempt.classname, attempt.name][attempt.nodeid] = None
    typed = []
    for test in part.parsed.tests:
        unused = by_names[test.names.classname, test.names.name]  # namesakes come in the same order in both
        typed.append(next(iter(unused), test.names.as_typed))
        if len(unused) > 1:
            del unused[typed[-1]]
    return typed


def changed_files(folder: Path, parameters: Mapping[str, str], said: NewTests | None) -> ChangedFiles | None:
    """None if the clone does not reach back to where the change began."""
    head = git.resolve(folder, "HEAD")
    for base in filter(None, _bases(folder, parameters, said)):
        # In CI, nothing is uncommitted: this is a push to the default branch, or a clone of one commit.
        if base != head or parameters["env"] != "ci":
            with suppress(git.GitError):
                return ChangedFiles(base, git.changed_since(folder, base))
    return None


def _bases(folder: Path, parameters: Mapping[str, str], said: NewTests | None) -> Iterator[str | None]:
    if "head_commit" in parameters and git.resolve(folder, "HEAD^2") == parameters["head_commit"]:
        yield git.resolve(folder, "HEAD^1")  # CI has merged the pull request into its target
    yield git.resolve(folder, os.environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA", ""))
    named = parameters.get("default_branch") or (said and said.default_branch)
    for branch in (named,) if named else ("main", "master"):
        remote = git.merge_base(folder, f"refs/remotes/origin/{branch}")
        yield remote or git.merge_base(folder, f"refs/heads/{branch}")
    if said and said.base:
        yield git.resolve(folder, said.base)


def select(
    selection: RepeatSelection,
    folder: Path,
    tested: UploadedTests,
    said: NewTests | None,
    changed: ChangedFiles | None,
) -> None:
    """With no word from the server, a test is new if its file did not hold its name before."""
    parsed = tested.parsed
    new, known = (set(map(_key, its)) for its in ((said.new, said.known_flaky) if said else ((), ())))
    holding = cache(changed.holding) if changed else lambda _: None

    @cache
    def earlier_text(path: str) -> str:
        with suppress(git.GitError):
            return git.text_at(folder, changed.base if changed else "", path)
        return ""

    def novelty(names: TestName, typed: str) -> Novelty | None:
        if _key(names) in new:
            return Novelty.NEW
        if not (path := holding(file_of(typed)) or (names.file and holding(names.file))):
            return None
        if said and said.compared:
            return Novelty.TOUCHED
        text = earlier_text(path)
        # Other runners' titles may be computed, so only a new file makes theirs new.
        return Novelty.UNKNOWN if text and (not names.node_id or names.family[-1] in text) else Novelty.NEW

    chosen = {}
    for index, (identity, typed) in enumerate(zip(parsed.tests, tested.typed, strict=True)):
        names = identity.names
        if not names.is_collection_error and (kind := novelty(names, typed)):
            if _key(names) in known:
                selection.known_flaky[typed] = None
            else:
                chosen[index] = typed, kind
    for position, (index, outcome) in enumerate(zip(parsed.test, parsed.outcome, strict=True)):
        if index in chosen and outcome is not Outcome.SKIPPED:
            name, kind = chosen[index]
            _note(selection.tests.setdefault(name, RepeatedTest(name, kind)), parsed, position)


def _note(test: RepeatedTest, parsed: ParsedReports, position: int) -> None:
    test.seconds = max(test.seconds, parsed.seconds[position] or 0)
    if parsed.outcome[position] is Outcome.FAILED:
        test.failure_in_suite = message_of(parsed.failures[position])
    else:
        test.passed_in_suite = True
        test.checks_nothing = test.novelty is Novelty.NEW and parsed.assertions.get(position) == 0


def _key(test: TestName | TestReference) -> tuple[str, str, str]:
    """pytest's suite is a setting, which may have changed since the server stored the test."""
    is_pytest = TestName(test.suite, test.classname, test.name).node_id is not None
    return "" if is_pytest else test.suite, test.classname, test.name
