"""Runs several tests in one step of a hunt's adapter, for `run --repeat-new`."""

from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.errors import FlakeboardError, NotFoundError
from flakeboard.domain.hunts.adapter import Step
from flakeboard.domain.hunts.recipe import ALONE, Recipe, file_of
from flakeboard.domain.hunts.repeats import RepeatAttempt, RepeatedTest
from flakeboard.domain.hunts.result import Experiment, Tally, Victim
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.runner.hunt.adapter import HuntJob, ProcessAdapter
from flakeboard.runner.hunt.hunting import open_adapter


class Repeater:
    def __init__(self, job: HuntJob) -> None:
        self._job = job
        self._adapters: dict[str, ProcessAdapter] = {}  # by test; a script may start several runners

    def find(self, tests: Sequence[RepeatedTest]) -> None:
        """Gives a `caveat` to each test that cannot be run apart from the suite. Raises `OutOfTimeError`."""
        refusals: dict[str, str] = {}  # by file, since asking costs a process
        for test in tests:
            if test.test in self._adapters:
                continue
            file = file_of(test.test)
            if file not in refusals:
                try:
                    adapter = open_adapter(replace(self._job, test=test.test))
                    if test.test not in adapter.suite.tests or not adapter.suite.follows_orders:
                        refusals[file] = (
                            "it takes the probe, in pytest, node:test, Jest, Vitest or Playwright"
                        )
                    else:
                        self._adapters = dict.fromkeys(adapter.suite.tests, adapter) | self._adapters
                        refusals |= dict.fromkeys(adapter.suite.files, "its name changes from run to run")
                        continue
                except NotFoundError:
                    test.caveat = "its name changes from run to run"
                    continue
                except FlakeboardError as error:
                    refusals[file] = str(error)
            test.caveat = refusals[file]

    def run(self, experiment: Experiment, order: Sequence[str]) -> dict[str, RepeatAttempt]:
        attempts: dict[str, RepeatAttempt] = {}
        for adapter in dict.fromkeys(self._adapters[test] for test in order):
            its = [test for test in order if self._adapters[test] is adapter and test not in adapter.left_out]
            attempts |= _run(adapter, experiment, its) if its else {}
        return attempts


def _run(adapter: ProcessAdapter, experiment: Experiment, order: Sequence[str]) -> dict[str, RepeatAttempt]:
    (*before, last), chosen = order, set(order)
    load = experiment is Experiment.LOAD
    adapter.suite = replace(adapter.suite, test=last)
    explained = adapter.execute(Step(experiment, Recipe(tuple(before), load=load)))
    outcomes = {**explained.trial.outcomes, last: explained.trial.outcome}
    outcomes = {test: ended for test, ended in outcomes.items() if test in chosen}
    attempts = {}
    ran = list(dict.fromkeys([*outcomes, *order]))  # a runner may keep an order of its own
    for place, test in enumerate(ran):
        recipe = Recipe(tuple(ran[:place]), load=load)
        if test in adapter.left_out:
            attempts[test] = RepeatAttempt(recipe, "it hung, or ended its process")
        elif outcomes.get(test) is Outcome.FAILED:
            said = (
                explained.message
                if test == last
                else adapter.with_details(Victim(test, "", ALONE, Tally())).failure
            )
            attempts[test] = RepeatAttempt(recipe, said or "it failed")
        elif outcomes.get(test) is Outcome.PASSED:
            attempts[test] = RepeatAttempt(recipe, None)
    return attempts
