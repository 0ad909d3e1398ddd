"""Finds the other tests that a polluter fails. They are tried many to a process."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flakeboard.domain.hunts.adapter import Step
from flakeboard.domain.hunts.evidence import CONVICTING_ODDS, PairedRuns
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.recipe import Recipe, file_of
from flakeboard.domain.hunts.result import Experiment, Pollution, Tally, Victim
from flakeboard.domain.parsed_reports import Outcome

SCAN_SHARE = 1 / 2  # of the time left, so that what a scan finds can still be confirmed


class VictimSearch:
    def __init__(self, runner: ExperimentRunner, pollutions: Sequence[Pollution]) -> None:
        self._runner = runner
        self._pollutions = pollutions
        self._settled = {runner.suite.test}  # known victims, and tests that fail with no polluter
        self.found: list[Victim] = []

    def run(self) -> bool:
        """Whether every test was tried after every polluter. One parametrisation speaks for the others."""
        polluters = {each.polluter for each in self._pollutions}
        harmful = [
            test for test in self._runner.suite.tests if not polluters.isdisjoint((test, file_of(test)))
        ]
        harmless = [test for test in self._runner.suite.tests if polluters.isdisjoint((test, file_of(test)))]
        by_function = {(each.polluter.partition("[")[0], each.leaked): each for each in self._pollutions}
        complete = True
        for pollution in by_function.values():
            # Other polluters go last and are confirmed singly, or their harm would be put down to this one.
            tests = [test for test in (*harmless, *harmful) if test not in pollution.recipe.before]
            outcomes, finished = self._scan(pollution.recipe, tests)
            if self._runner.suite.by_file:
                finished &= self._scan_singly(pollution, outcomes)
            for group in (harmless, *([test] for test in harmful)):
                self._confirm(pollution, [test for test in group if outcomes.get(test) is Outcome.FAILED])
            complete &= finished
        return complete

    def _scan(self, recipe: Recipe, tests: Sequence[str]) -> tuple[dict[str, Outcome], bool]:
        """Starts again after a test that hangs or ends the process, which is left out from then on."""
        adapter, outcomes = self._runner.adapter, dict[str, Outcome]()
        while True:
            pending = [t for t in tests if not (t in outcomes or t in self._settled or t in adapter.left_out)]
            if not pending:
                return outcomes, True
            left_out = len(adapter.left_out)
            outcomes |= self._outcomes(recipe, pending, self._runner.seconds_left * SCAN_SHARE)
            if len(adapter.left_out) == left_out:
                return outcomes, outcomes.keys() >= set(pending)

    def _scan_singly(self, pollution: Pollution, outcomes: dict[str, Outcome]) -> bool:
        """The polluter ran only once, so a test in its file may have cleaned up before the rest."""
        file, reserve = file_of(pollution.polluter), self._runner.seconds_left * (1 - SCAN_SHARE)
        for test in [test for test in outcomes if file_of(test) == file and outcomes[test] is Outcome.PASSED]:
            if self._runner.seconds_left < reserve:
                return False
            outcomes.update(self._outcomes(pollution.recipe, [test]))
        return True

    def _confirm(self, pollution: Pollution, suspects: list[str]) -> None:
        """A victim fails every time after the polluter, and never without it.

        Every other pair of runs is in reverse, so that no other suspect can be needed for the failure.
        """
        recipe, comparison = pollution.recipe, PairedRuns()
        control = Recipe(environment=recipe.environment)
        while suspects and comparison.e_value < CONVICTING_ODDS:
            order = suspects[::-1] if comparison.pairs.total() % 2 else suspects
            without = self._outcomes(control, order)
            self._settled.update(test for test in suspects if without.get(test) is Outcome.FAILED)
            after = self._outcomes(recipe, [test for test in order if without.get(test) is Outcome.PASSED])
            suspects = [test for test in suspects if after.get(test) is Outcome.FAILED]
            comparison.add(suspect_hit=True, control_hit=False)
        runs = comparison.pairs.total()
        self.found += [Victim(test, pollution.polluter, recipe, Tally(runs, runs)) for test in suspects]
        self._settled.update(suspects)

    def _outcomes(
        self, recipe: Recipe, tests: Sequence[str], allowance: float | None = None
    ) -> Mapping[str, Outcome]:
        """The polluter runs before each test, in case the test before has cleaned up."""
        if not tests:
            return {}
        order = tuple(name for test in tests for name in (*recipe.before, test))
        if self._runner.suite.by_file:
            order = tuple(dict.fromkeys(order))
        outcomes = self._runner.adapter.run(
            Step(Experiment.VICTIMS, replace(recipe, before=order), allowance)
        ).outcomes
        return {test: outcomes[test] for test in tests if test in outcomes}
