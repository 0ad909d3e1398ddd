"""Runs known recipes again, to see the failure or to show that it is gone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hunts.adapter import OutOfTimeError, Step
from flakeboard.domain.hunts.evidence import runs_to_see
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Experiment, Tally
from flakeboard.domain.hunts.suite_check import SuiteCheck
from flakeboard.domain.parsed_reports import Outcome


@dataclass
class Replayed:
    clean: int = 0  # runs of the recipe
    failed: Step | None = None
    failed_after: tuple[str, ...] = ()  # what ran since the test last passed in that process
    unchecked: str | None = None  # what kept it from being tried in every other way

    @property
    def tally(self) -> Tally:
        failures = int(self.failed is not None)
        return Tally(failures, self.clean + failures)


def replay(runner: ExperimentRunner, recipe: Recipe) -> Replayed:
    """Until the test fails or the time is up."""
    result = Replayed()
    with suppress(OutOfTimeError):
        while _passes(runner, recipe, result):
            result.clean += 1
    return result


def verify(
    runner: ExperimentRunner,
    recipe: Recipe,
    needed: int,
    further: Sequence[tuple[Recipe, Tally]],
    *,
    order_matters: bool,
) -> Replayed:
    """Stops at the first failure. A fix for one recipe may miss the others, so those are tried early.

    `further` are the other recipes that have failed the test, each with how often it did.
    """
    result = Replayed(
        unchecked="The time ran out before every way of failing had been tried. Raise --budget."
    )
    with suppress(OutOfTimeError):
        if not _passes(runner, recipe, result):
            return result
        result.clean += 1
        for other, tally in further:
            if not all(_passes(runner, other, result) for _ in range(_runs_for(tally))):
                return result
        replayed = [each.before[-1] for each in (recipe, *(other for other, _ in further)) if each.before]
        _check_suite(runner, replayed, result, thorough=order_matters)
        while not (result.failed or result.unchecked) and result.clean < needed:
            result.clean += _passes(runner, recipe, result)
    return result


def _runs_for(tally: Tally) -> int:
    """Enough to see it fail again, allowing that it may not fail every time even if it has so far."""
    return runs_to_see(tally.failures / (tally.runs + 1))


def _passes(runner: ExperimentRunner, recipe: Recipe, result: Replayed) -> bool:
    """A run that left out the test or part of the recipe would prove nothing."""
    step = Step(Experiment.REPLAY, recipe)
    trial = runner.run(step)
    if trial.outcome is Outcome.FAILED:
        result.failed, result.failed_after = step, recipe.before
        return False
    if trial.outcome is not Outcome.PASSED or trial.ran != recipe.before:
        raise InvalidError(
            f"The test could not be run {runner.describe(recipe)}, so nothing was shown."
            " Check that each test of the recipe runs with this command."
        )
    return True


def _check_suite(
    runner: ExperimentRunner, replayed: Sequence[str], result: Replayed, *, thorough: bool
) -> None:
    if not runner.suite.has_others:
        result.unchecked = None
        return
    check = SuiteCheck(runner)
    for test in replayed:
        check.count_pass_after(test)
    for step, trial in check.failures(thorough=thorough):
        if not check.comes_from_repeating(trial):
            result.failed, result.failed_after = step, trial.since(runner.suite.test)
            return
    if check.unfinished:
        result.unchecked = f"It could not be run {check.unfinished[0].label}."
    else:
        result.unchecked = check.gap() if thorough else None
