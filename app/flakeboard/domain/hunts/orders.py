"""The orders in which a hunt runs the suite, each cut to the time that it may take."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from flakeboard.domain.hunts.adapter import CollectedSuite, Step, Trial
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.recipe import ALONE, Recipe, file_of
from flakeboard.domain.hunts.result import Experiment
from flakeboard.domain.parsed_reports import Outcome

# Shares of the budget that one process may take. A sweep gets most, because it names its suspect outright.
SWEEP_SHARE = 1 / 3
ORDER_SHARE = 1 / 10
# An order is run uncut if it fits in this share, which leaves the time to bisect it.
WHOLE_ORDER_SHARE = 1 / 5
# The share of a sweep that may go to repeating the test. A slow test is run after every few others instead.
REPEAT_SHARE = 1 / 4
# Where each other test takes a process, so many get their turn between two rounds of whole orders.
TURNS_A_ROUND = 8


class Orders:
    def __init__(self, runner: ExperimentRunner) -> None:
        self._runner = runner
        self._test = runner.suite.test
        self.others = [test for test in runner.suite.tests if test != self._test]
        self._nearest_first = nearest_first(runner.suite)
        self._swept: set[str] = set()
        self.can_sweep = True

    @property
    def unswept(self) -> list[str]:
        return [test for test in self._nearest_first if test not in self._swept]

    def steps(self, sought: Outcome) -> Iterator[Step]:
        """Without end. A sweep comes first: only the first run can show which test leaves lasting state."""
        tests = self._runner.suite.tests
        place = tests.index(self._test)
        by_file = self._runner.suite.by_file
        while True:
            if self.can_sweep and not by_file:
                yield self.sweep(sought)
            yield self._step(Experiment.SUITE, tests[:place])
            yield self._step(Experiment.REVERSED, tests[:place:-1])
            yield self._step(Experiment.SHUFFLED, self._shuffled_by_file())
            for _ in range(TURNS_A_ROUND if by_file else 1):
                if self.can_sweep and self.unswept:
                    yield self.sweep(sought)
            yield self._step(Experiment.SHUFFLED, self._runner.random.sample(self.others, len(self.others)))

    def sweep(self, sought: Outcome, base: Recipe = ALONE, *, again: bool = False) -> Step:
        """The test after each other test, in one process, so that no test in between can clean up."""
        if self._runner.suite.by_file:
            before = self._nearest_first[::-1] if again else next_turn(self._runner, self.unswept)
            step = self._step(Experiment.AFTER_EACH, before)
            return replace(step, recipe=replace(base, before=step.recipe.before or tuple(before[-1:])))
        allowance = self._runner.budget * SWEEP_SHARE
        others = self._nearest_first if again else self.unswept or self._shuffled_by_file()
        repeats = allowance * REPEAT_SHARE / max(self._runner.seconds.get(self._test, 0), 1e-6)
        stride = max(1, math.ceil(len(others) / max(repeats, 1)))
        recipe = replace(
            base, before=sweep_order(self._test, others, stride), imports=self._runner.suite.files
        )
        return Step(Experiment.AFTER_EACH, recipe, allowance, until=sought)

    def record(self, step: Step, trial: Trial) -> None:
        if step.experiment is not Experiment.AFTER_EACH:
            return
        if self._runner.suite.by_file:
            self._swept.update(self._runner.adapter.left_out, had_their_turn(self._runner, step, trial))
            return
        self._swept.update(trial.ran)
        if trial.outcome is step.until and trial.ran == (self._test,):
            self.can_sweep = False
            self._runner.note("The test ended differently when it was run a second time in one process.")

    def _step(self, experiment: Experiment, before: Sequence[str]) -> Step:
        allowance = self._runner.budget * WHOLE_ORDER_SHARE
        if len(self._last_that_fit(before, allowance)) < len(before):
            allowance = self._runner.budget * ORDER_SHARE
            before = self._last_that_fit(before, allowance)
            self._runner.note(
                "The suite is too slow for this budget to run whole, so some orders were cut short."
            )
        return Step(experiment, Recipe(tuple(before), self._runner.suite.files), allowance)

    def _last_that_fit(self, tests: Sequence[str], seconds: float) -> tuple[str, ...]:
        known = self._runner.seconds
        usual = sum(known.values()) / len(known) if known else 0
        start = len(tests)
        while start and (seconds := seconds - known.get(tests[start - 1], usual)) > 0:
            start -= 1
        return tuple(tests[start:])

    def _shuffled_by_file(self) -> list[str]:
        """Keeps each file's tests together, so that its fixtures are set up once."""
        random = self._runner.random
        files = [list(tests) for _, tests in groupby(sorted(self.others, key=file_of), key=file_of)]
        random.shuffle(files)
        return [test for tests in files for test in random.sample(tests, len(tests))]


def sweep_order(test: str, others: Sequence[str], stride: int) -> tuple[str, ...]:
    """It opens with the test twice, as controls for what is imported and for being repeated."""
    before = [test]
    for start in range(0, len(others), stride):
        before += [test, *others[start : start + stride]]
    return tuple(before)


def next_turn(runner: ExperimentRunner, pending: Sequence[str]) -> tuple[str, ...]:
    """In place of a sweep, where the test cannot be repeated: one near test, or all the others at once."""
    if _is_near(runner, pending[0]):
        return (pending[0],)
    return tuple(test for test in pending if not _is_near(runner, test))


def had_their_turn(runner: ExperimentRunner, step: Step, trial: Trial) -> list[str]:
    """Those that are skipped, or that the runner never puts before the test, count too."""
    if trial.outcome not in (Outcome.PASSED, Outcome.FAILED):
        return []
    before = step.recipe.before
    return [test for test in before if len(before) == 1 or not _is_near(runner, test)]


def _is_near(runner: ExperimentRunner, other: str) -> bool:
    """It shares the test's process, or was seen to change something that the test uses."""
    return file_of(other) == file_of(runner.suite.test) or bool(runner.adapter.shared_with(other))


def nearest_first(suite: CollectedSuite) -> list[str]:
    others = (test for test in suite.tests if test != suite.test)
    return sorted(others, key=lambda other: -_nearness(other, suite.test))


def _nearness(one: str, other: str) -> int:
    """How far two node ids start alike: the same folder, then the same file, then the same class."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
