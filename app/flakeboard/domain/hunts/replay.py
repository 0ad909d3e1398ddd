"""Runs a known recipe again, to see the failure or to show that it is gone."""

from contextlib import suppress
from itertools import count

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hunts.bench import Bench, OutOfTimeError, Step
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Experiment, Tally
from flakeboard.domain.reading import Outcome


def replay(bench: Bench, recipe: Recipe, most_runs: int | None = None) -> Tally:
    """Stops at the first failure. A run that left out the test or part of the recipe would prove nothing."""
    tally = Tally()
    with suppress(OutOfTimeError):
        for _ in count() if most_runs is None else range(most_runs):
            trial = bench.run(Step(Experiment.REPLAY, recipe))
            if trial.outcome is Outcome.FAILED:
                return tally.plus(failed=True)
            if trial.outcome is not Outcome.PASSED or trial.ran != recipe.before:
                raise InvalidError(
                    f"The test could not be run {recipe.describe()}, so nothing was shown."
                    " Check that each test of the recipe runs with this command."
                )
            tally = tally.plus(failed=False)
    return tally
