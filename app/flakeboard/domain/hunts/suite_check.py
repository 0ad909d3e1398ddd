"""Runs the test among all the others, to find what still fails it or to show that nothing does."""

import math
from collections import Counter
from collections.abc import Iterator

from flakeboard.domain.hunts.adapter import Step, Trial
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.orders import had_their_turn, nearest_first, next_turn, sweep_order
from flakeboard.domain.hunts.recipe import ALONE, Recipe, file_of
from flakeboard.domain.hunts.result import Experiment
from flakeboard.domain.parsed_reports import Outcome

# The share of the time left that may go to repeating the test. A slow one first follows every few others.
REPEAT_SHARE = 1 / 4

Failure = tuple[Step, Trial]


class SuiteCheck:
    """A run that fails is made again, so whoever takes a failure must `exclude` its cause, or stop."""

    def __init__(self, runner: ExperimentRunner, base: Recipe = ALONE, rounds: int = 1) -> None:
        self._runner = runner
        self._test = runner.suite.test
        self._base = base  # its environment holds for every run
        self._rounds = rounds  # how often the test must pass after each other test
        self._excluded = {self._test}
        self._nearest_first = nearest_first(runner.suite)
        self._passed_after: Counter[str] = Counter()
        self.in_one_process = not runner.suite.by_file
        self.unfinished: list[Experiment] = []  # orders in which the test neither passed nor failed

    @property
    def others(self) -> list[str]:
        return [test for test in self._nearest_first if self._takes_part(test)]

    @property
    def untried(self) -> list[str]:
        """The tests that it has yet to pass right after."""
        return [test for test in self.others if self._passed_after[test] < self._rounds]

    def exclude(self, test_or_file: str) -> None:
        self._excluded.add(test_or_file)

    def count_pass_after(self, test: str) -> None:
        self._passed_after[test] += 1

    def use_separate_processes(self) -> None:
        """For a test that behaves differently once it has run, so that a sweep says nothing."""
        self.in_one_process = False
        self._passed_after.clear()

    def comes_from_repeating(self, trial: Trial) -> bool:
        """Whether a sweep failed only because it ran the test so often. If so, no more sweeps are made."""
        repeats = (self._test,) * trial.ran.count(self._test)
        if not repeats:
            return False
        again = self._runner.run(Step(Experiment.CONTROL, self._recipe(repeats), until=Outcome.FAILED))
        if again.outcome is not Outcome.FAILED or again.ran != repeats:
            return False
        self.use_separate_processes()
        return True

    def failures(self, *, thorough: bool) -> Iterator[Failure]:
        """A sweep, then the suite. If `thorough`, also the suite reversed, and no other test is left out."""
        runner = self._runner
        repeats = runner.seconds_left * REPEAT_SHARE / max(runner.seconds.get(self._test, 0), 1e-6)
        stride = max(1, math.ceil(len(self.others) / max(repeats, 1)))
        yield from self._after_each(stride, self._passed_after if stride == 1 else Counter(), singly=False)
        place = runner.suite.tests.index(self._test)
        yield from self._in_order(Experiment.SUITE, runner.suite.tests[:place])
        if thorough:
            yield from self._in_order(Experiment.REVERSED, runner.suite.tests[:place:-1])
            yield from self._after_each(1, self._passed_after, singly=True)

    def _after_each(self, stride: int, passed_after: Counter[str], *, singly: bool) -> Iterator[Failure]:
        """`singly` allows a process for each other test, where one process for all will not do."""
        adapter, by_file = self._runner.adapter, self._runner.suite.by_file
        while (self.in_one_process or singly) and (
            pending := [
                t for t in self.others if passed_after[t] < self._rounds and t not in adapter.left_out
            ]
        ):
            if self.in_one_process:
                recipe = self._recipe(sweep_order(self._test, pending, stride), with_imports=True)
            else:
                recipe = self._recipe(next_turn(self._runner, pending) if by_file else (pending[0],))
            step, left_out = Step(Experiment.AFTER_EACH, recipe, until=Outcome.FAILED), len(adapter.left_out)
            trial = self._runner.run(step)
            cleared = self._cleared(step, trial)
            passed_after.update(cleared)
            if trial.outcome is Outcome.FAILED:
                yield step, trial
            elif by_file and trial.outcome is Outcome.PASSED:
                continue  # those that turned out to be near get a turn of their own
            elif not cleared and len(adapter.left_out) == left_out:
                self.unfinished.append(Experiment.AFTER_EACH)
                return

    def _cleared(self, step: Step, trial: Trial) -> list[str]:
        """The tests after which it passed. A sweep stops at its first failure."""
        if self._runner.suite.by_file:
            return had_their_turn(self._runner, step, trial) if trial.outcome is Outcome.PASSED else []
        passes = [place for place, name in enumerate(trial.ran) if name == self._test]
        end = len(trial.ran) if trial.outcome is Outcome.PASSED else max(passes, default=0)
        return [name for name in trial.ran[:end] if name != self._test]

    def _in_order(self, experiment: Experiment, order: tuple[str, ...]) -> Iterator[Failure]:
        adapter = self._runner.adapter
        while True:
            before = tuple(t for t in order if self._takes_part(t) and t not in adapter.left_out)
            if not before and experiment is Experiment.REVERSED:
                return
            step, left_out = Step(experiment, self._recipe(before, with_imports=True)), len(adapter.left_out)
            trial = self._runner.run(step)
            if trial.outcome is Outcome.PASSED:
                return
            if trial.outcome is Outcome.FAILED:
                yield step, trial
            elif len(adapter.left_out) == left_out:
                self.unfinished.append(experiment)
                return

    def _takes_part(self, test: str) -> bool:
        return self._excluded.isdisjoint((test, file_of(test)))

    def _recipe(self, before: tuple[str, ...], *, with_imports: bool = False) -> Recipe:
        imports = tuple(filter(self._takes_part, self._runner.suite.files)) if with_imports else ()
        return Recipe(before, imports, environment=self._base.environment)

    def gap(self) -> str | None:
        """What has not been tried, as a sentence."""
        if untried := self.untried:
            named = f": {', '.join(untried)}" if len(untried) <= 3 else ""
            return (
                f"{len(untried):,} of the other {len(self._runner.suite.tests) - 1:,} tests were not tried"
                f" right before it{named}."
            )
        return None
