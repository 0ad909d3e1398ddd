"""Runs a hunt's steps with Go's and Rust's runners, whose tests are chosen by flags and are not observed."""

import time
from collections.abc import Sequence
from itertools import count
from typing import Self

import click

from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.hunts import conclusions
from flakeboard.domain.hunts.adapter import CollectedSuite, Step, Trial
from flakeboard.domain.hunts.choosers import Chooser, Results
from flakeboard.domain.hunts.recipe import ALONE, Recipe, file_of
from flakeboard.domain.hunts.result import Conclusion, Experiment
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Failure, Outcome
from flakeboard.runner.hunt.adapter import CommandError, ExplainedTrial, HuntJob, ListingAdapter
from flakeboard.runner.hunt.collection import no_such_test, several_tests
from flakeboard.runner.hunt.launcher import Ended, launch

# Go takes a seed and no order, so seeds are tried until one gives it. For two tests, every other one does.
MOST_SEEDS = 24
_ANY_ORDER = (Experiment.SUITE, Experiment.REVERSED, Experiment.SHUFFLED)


class ChoosingAdapter(ListingAdapter):
    def __init__(self, job: HuntJob, chooser: Chooser, test: str, tests: tuple[str, ...]) -> None:
        suite = CollectedSuite(test, tests, by_file=True, has_hash_seed=False, follows_orders=False)
        super().__init__(job, suite, set(tests))
        self._chooser = chooser
        package, _, name = test.partition("::")
        # Reports may spell the package otherwise, and a name from a case's page is as they spell it.
        typed = job.test.removesuffix(f"::{name}")
        self.names = TestName("", package if typed == job.test else typed, name)
        self._orders: list[tuple[int | None, Sequence[str]]] = [(None, tests)]  # that seeds are known to give
        self._seeds = count(1)
        self._failing: dict[Recipe, list[str]] = {}  # a plain command for each recipe that has failed
        self.note(f"Files, variables and writes to live state were not observed. {chooser.limits}")

    @classmethod
    def open(cls, job: HuntJob, chooser: Chooser) -> Self:
        command = chooser.listing()

        def is_stuck() -> bool:
            job.user.waiting(0)
            return False

        ended = (
            launch(command, job.environ, ALONE, job.clock, is_stuck, whole=True) if command else Ended(0, "")
        )
        listed = list(dict.fromkeys(chooser.listed(click.unstyle(ended.output), job.test)))
        found = chooser.called(job.test, listed)
        if len(found) > 1:
            raise InvalidError(several_tests(job.test, found))
        if not found and ended.code:
            raise CommandError(
                f"The command ended with code {ended.code} when it was to list its tests.", ended.output
            )
        if not found:
            raise NotFoundError(no_such_test(job.test, listed))
        return cls(
            job, chooser, found[0], tuple(each for each in listed if file_of(each) == file_of(found[0]))
        )

    def qualify(self, found: Conclusion) -> Conclusion:
        return conclusions.allowing_for_servers(found, self.servers.used())

    def is_removed(self, name: str) -> bool:
        return False  # the command's own filter may hide it

    def plain_command(self, recipe: Recipe) -> list[str] | None:
        return self._failing.get(recipe)

    def execute(self, step: Step) -> ExplainedTrial:
        self.job.user.starting(step)
        test = self.suite.test
        before = [name for name in dict.fromkeys(step.recipe.before) if name not in self.left_out]
        if step.recipe.before and not before:
            return ExplainedTrial(Trial(None), "the tests before it are left out", "")
        wanted = [*before, test]
        known = [seed for seed, order in self._orders if _holds(order, wanted) or not self._chooser.shuffles]
        for _ in range(1 if known or step.experiment in _ANY_ORDER else MOST_SEEDS):
            seed = known[0] if known else next(self._seeds)
            results, ended, seconds = self._run(wanted, seed, step.recipe)
            if not known:
                self._orders.append((seed, results.order))
            # A test that is skipped or never starts would be missing under every seed.
            if (
                results.order == [name for name in wanted if name in results.outcomes]
                or test not in results.outcomes
            ):
                break
        outcome, message = self._judge(results, ended, is_alone=not before)
        if outcome is Outcome.FAILED:
            self._failing[step.recipe] = self._chooser.command(wanted, seed, plain=True)
        ran = tuple(name for name in results.order if name != test)
        trial = Trial(outcome, ran, results.seconds | {test: seconds}, results.outcomes)
        return ExplainedTrial(trial, message, results.output[test] or ended.output)

    def _run(self, tests: list[str], seed: int | None, recipe: Recipe) -> tuple[Results, Ended, float]:
        job, began = self.job, time.monotonic()

        def is_stuck() -> bool:
            job.user.waiting(0)
            self.servers.look()
            return time.monotonic() - began > self.hang_seconds(timed=len(tests) == 1)

        with self.servers.watching():
            ended = launch(
                self._chooser.command(tests, seed), job.environ, recipe, job.clock, is_stuck, whole=True
            )
        return self._chooser.read(click.unstyle(ended.output), tests), ended, time.monotonic() - began

    def _judge(self, results: Results, ended: Ended, *, is_alone: bool) -> tuple[Outcome | None, str]:
        test = self.suite.test
        if ended.code is None and (is_alone or results.unfinished == [test]):
            return Outcome.FAILED, self.hang_message()
        if (outcome := results.outcomes.get(test)) is Outcome.FAILED:
            return outcome, message_of(Failure("", "", results.output[test], ""))
        if outcome is not None:
            return outcome, "says its runner" if outcome is Outcome.SKIPPED else ""
        if results.unfinished == [test]:
            return Outcome.FAILED, "its process ended while it was running"
        others = [name for name in results.unfinished if name != test]
        if len(others) == 1:
            self.left_out.update(others)
            self.note(
                f"{others[0]} was left out after it {'hung' if ended.code is None else 'ended its process'}."
            )
        return (
            None,
            f"the command {'hung' if ended.code is None else f'ended with code {ended.code}'} before it",
        )


def _holds(order: Sequence[str], tests: Sequence[str]) -> bool:
    rest = iter(order)
    return all(test in rest for test in tests)
