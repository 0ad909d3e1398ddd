"""Repeats the tests of a change, and says of each failure whether the change brings it.

All the tests share each process, so that the cost grows with the repeats and hardly with the tests.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from itertools import cycle, islice
from random import Random

from flakeboard.domain.failures.credentials import mask_together
from flakeboard.domain.hunts.adapter import OutOfTimeError
from flakeboard.domain.hunts.evidence import runs_to_see
from flakeboard.domain.hunts.recipe import ALONE, Recipe, file_of
from flakeboard.domain.hunts.result import Experiment
from flakeboard.domain.storable import storable

# A test that fails so often in a row in one order fails because of that order.
CONTROL_RUNS = 3
# The share of the budget that the tests' own durations may fill. The rest is for start-up and load.
PLANNED_SHARE = 1 / 3
MOST_FLAKES = 50  # that are kept for an upload
LONGEST_TEXT = 4000


class Novelty(StrEnum):
    NEW = "new"  # the default branch has not run it
    TOUCHED = "touched"  # its file is changed, and the default branch has never seen it flake
    UNKNOWN = "unknown"  # its file is changed, and nothing says how it did before


class RepeatResult(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"  # and the change brings it
    UNSTEADY = "unsteady"  # it failed, but may have done so without the change
    ALWAYS_FAILS = "always_fails"
    NOT_REPEATED = "not_repeated"


@dataclass(frozen=True)
class RepeatAttempt:
    recipe: Recipe
    failure: str | None  # None for a pass


@dataclass
class RepeatedTest:
    test: str
    novelty: Novelty
    seconds: float = 0.0
    passed_in_suite: bool = False
    failure_in_suite: str | None = None
    checks_nothing: bool = False
    attempts: list[RepeatAttempt] = field(default_factory=list)
    failed_alone: RepeatAttempt | None = None  # in a further run, which looked for a simpler way
    caveat: str | None = None  # why the change is not blamed, or why the test was not repeated

    @property
    def failed(self) -> list[RepeatAttempt]:
        """The one that is simplest to reproduce first."""
        found = (each for each in self.attempts if each.failure is not None)
        return sorted(found, key=lambda each: (each.recipe.load, len(each.recipe.before)))

    @property
    def result(self) -> RepeatResult:
        failed = self.failure_in_suite is not None or bool(self.failed)
        if failed and (self.passed_in_suite or len(self.failed) < len(self.attempts)):
            return RepeatResult.UNSTEADY if self.caveat else RepeatResult.FLAKY
        if not self.attempts:
            return RepeatResult.NOT_REPEATED
        return RepeatResult.ALWAYS_FAILS if failed else RepeatResult.PASSED


@dataclass(frozen=True)
class NewFlake:
    """A test that `run --repeat-new` found flaky by the change's doing. `command` reproduces it."""

    test: str
    summary: str
    failure: str
    command: str

    def masked(self) -> "NewFlake":
        """It goes into a summary and a comment, which more people read than a job's log."""
        texts = [storable(text)[:LONGEST_TEXT] for text in astuple(self)]
        return NewFlake(*mask_together(*texts))


# Runs these tests in this order, under load or not. The answer leaves out those that did not execute.
RunTests = Callable[[Experiment, Sequence[str]], Mapping[str, RepeatAttempt]]


def that_fit(tests: Sequence[RepeatedTest], repeats: int, budget: float) -> list[RepeatedTest]:
    """Every new test, and as many of the others as leave them their time. In the order given."""
    left = budget * PLANNED_SHARE / repeats - sum(t.seconds for t in tests if t.novelty is Novelty.NEW)
    for test in sorted((t for t in tests if t.novelty is not Novelty.NEW), key=lambda t: t.seconds):
        if (left := left - test.seconds) < 0:
            test.caveat = "it does not fit in the budget"
    return [test for test in tests if not test.caveat]


def repeat(tests: Sequence[RepeatedTest], repeats: int, run: RunTests, random: Random) -> bool:
    """False if the time ran out first."""
    by_name, in_time = {test.test: test for test in tests}, False
    with suppress(OutOfTimeError):
        for experiment, order in _rounds(tests, repeats, random):
            for name, attempt in run(experiment, order).items():
                by_name[name].attempts.append(attempt)
        in_time = True
    for test in tests:
        if test.novelty is not Novelty.NEW and test.result is RepeatResult.FLAKY:
            test.caveat = _caveat(test, by_name, run)
    bound = _bound_files(tests)
    with suppress(OutOfTimeError):
        for test in (each for each in tests if file_of(each.test) not in bound):
            if test.result is RepeatResult.FLAKY and test.failed and test.failed[0].recipe.before:
                test.failed_alone = _failure_alone(test, run)
    return in_time


def _rounds(
    tests: Sequence[RepeatedTest], repeats: int, random: Random
) -> Iterator[tuple[Experiment, list[str]]]:
    """The suite has shown one order, so its reverse puts every pair the other way round.

    A new test's last repeat has a process to itself. That costs the most, so the budget cuts it first.
    """
    names = [test.test for test in tests]
    yield Experiment.REVERSED, names[::-1]
    kinds = cycle((Experiment.LOAD, Experiment.SHUFFLED, Experiment.SHUFFLED, Experiment.SHUFFLED))
    ends_alone = repeats > 2
    for experiment in islice(kinds, repeats - 1 - ends_alone):
        yield experiment, names if experiment is Experiment.LOAD else random.sample(names, len(names))
    if ends_alone:
        bound = _bound_files(tests)
        alone = [t.test for t in tests if t.novelty is Novelty.NEW and file_of(t.test) not in bound]
        if rest := [name for name in names if name not in alone]:
            yield Experiment.SHUFFLED, random.sample(rest, len(rest))
        yield from ((Experiment.ALONE, [name]) for name in alone)


def _bound_files(tests: Sequence[RepeatedTest]) -> set[str]:
    """Those that the runner would not reverse. A serial suite or a test's steps belong together."""
    places = {test.test: place for place, test in enumerate(tests)}
    reversed_round = ((test.test, attempt) for test in tests for attempt in test.attempts[:1])
    return {
        file_of(name)
        for name, attempt in reversed_round
        for other in attempt.recipe.before[-1:]
        if places[other] < places[name] and file_of(other) == file_of(name)
    }


def _failure_alone(test: RepeatedTest, run: RunTests) -> RepeatAttempt | None:
    """Tries the failure alone, since the tests that ran before it may be innocent."""
    experiment = Experiment.LOAD if test.failed[0].recipe.load else Experiment.ALONE
    tries = min(runs_to_see(len(test.failed) / len(test.attempts)), len(test.attempts))
    attempts = (run(experiment, [test.test]).get(test.test) for _ in range(tries))
    return next((each for each in attempts if each and each.failure is not None), None)


def _caveat(test: RepeatedTest, by_name: Mapping[str, RepeatedTest], run: RunTests) -> str | None:
    """The default branch never shuffled or slowed an older test, so its clean record is no proof."""
    if test.novelty is Novelty.UNKNOWN:
        return "its record on the default branch is not known"
    if test.failure_in_suite is not None:
        return None
    recipe = test.failed[0].recipe
    if recipe.load:
        return "it failed only under load, as it may have done before"
    older = [name for name in recipe.before if by_name[name].novelty is not Novelty.NEW]
    with suppress(OutOfTimeError):
        for _ in range(CONTROL_RUNS):
            if (
                control := run(Experiment.CONTROL, [*older, test.test]).get(test.test)
            ) and not control.failure:
                return None
    where = "alone" if recipe == ALONE else "in that order"
    return f"it may have failed {where} before: no run without the new tests passed"
