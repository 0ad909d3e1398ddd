"""Runs steps through an adapter, keeps the counts, and weighs a suspect against its control."""

from collections import defaultdict
from random import Random

from flakeboard.domain.hunts.adapter import CollectedSuite, OutOfTimeError, RunnerAdapter, Step, Trial
from flakeboard.domain.hunts.evidence import ACQUITTING_ODDS, CONVICTING_ODDS, PairedRuns
from flakeboard.domain.hunts.recipe import ALONE, Recipe
from flakeboard.domain.hunts.result import Experiment, Tally
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.significance import chance_of_so_few

# A comparison is put aside after so many pairs in a row without a hit. Each hit raises that limit, and
# its evidence is kept in case the suspect comes up again.
PATIENCE = 5
PATIENCE_PER_HIT = 4
# The first run of a suspect is picked for failing, so two more must follow it.
FEWEST_FAILURES = 3


class ExperimentRunner:
    def __init__(self, adapter: RunnerAdapter, suite: CollectedSuite, budget: float, random: Random) -> None:
        self.adapter = adapter
        self.suite = suite
        self.budget = budget
        self.random = random
        self.by_experiment: dict[Experiment, Tally] = defaultdict(Tally)
        self.by_recipe: dict[Recipe, Tally] = defaultdict(Tally)
        self.alone: list[Outcome] = []  # every run with no condition, controls included, oldest first
        self.seconds: dict[str, float] = {}  # each test's quickest execution
        self.lead: Recipe | None = None  # the failing recipe that is being looked into
        self.notes: list[str] = []
        self._comparisons: dict[tuple[Recipe, Recipe, Outcome], PairedRuns] = defaultdict(PairedRuns)

    def run(self, step: Step) -> Trial:
        trial = self.adapter.run(step)
        for test, seconds in trial.seconds.items():
            self.seconds[test] = min(seconds, self.seconds.get(test, seconds))
        if trial.outcome in (Outcome.PASSED, Outcome.FAILED):
            failed = trial.outcome is Outcome.FAILED
            self.by_experiment[step.experiment] = self.by_experiment[step.experiment].plus(failed)
            self.by_recipe[step.recipe] = self.by_recipe[step.recipe].plus(failed)
            if step.recipe == ALONE:
                self.alone.append(trial.outcome)
        return trial

    def shows(self, outcome: Outcome, experiment: Experiment, recipe: Recipe, tries: int = 1) -> bool:
        """Whether the test ends with `outcome` in any of `tries` runs."""
        return any(self.run(Step(experiment, recipe)).outcome is outcome for _ in range(tries))

    def proves_effect(self, suspect: Recipe, control: Recipe, sought: Outcome) -> bool:
        """Whether `suspect` brings about `sought` more often than `control` does.

        The run that raised the suspicion is no evidence, having been picked for its outcome. A coin decides
        which of each pair goes first, so that changing load and lasting state affect both alike.
        """
        comparison = self._comparisons[suspect, control, sought]
        try:
            self._compare(comparison, suspect, control, sought)
        except OutOfTimeError:
            if not comparison.is_enough_if_time_runs_out:
                raise
            self.note(
                f"The hunt ended after {comparison.pairs.total()} pairs of runs, with odds of"
                f" {comparison.e_value:.0f} to 1 against chance. With more --budget it waits for"
                f" {CONVICTING_ODDS} to 1."
            )
            return True
        return comparison.e_value >= CONVICTING_ODDS

    def always_fails(self, suspect: Recipe, control: Recipe) -> bool:
        """A shorter proof, against a control that has passed many times and never failed.

        The suspect's runs are followed by a control, which would show if the machine had changed meanwhile.
        """
        while (tally := self.by_recipe[suspect]).failures == tally.runs:
            clean = self.by_recipe[control]
            if clean.failures:
                return False
            chance = chance_of_so_few(0, clean.runs, tally.failures, tally.runs)
            if tally.runs >= FEWEST_FAILURES and chance <= 1 / CONVICTING_ODDS:
                return self.shows(Outcome.PASSED, Experiment.CONTROL, control)
            if not self.shows(Outcome.FAILED, Experiment.CONFIRMATION, suspect):
                return False
        return False

    def _compare(self, comparison: PairedRuns, suspect: Recipe, control: Recipe, sought: Outcome) -> None:
        misses = 0
        while misses < PATIENCE + PATIENCE_PER_HIT * comparison.hits:
            steps = [Step(Experiment.CONFIRMATION, suspect), Step(Experiment.CONTROL, control)]
            self.random.shuffle(steps)
            outcomes = {step.recipe: self.run(step).outcome for step in steps}
            if not set(outcomes.values()) <= {Outcome.PASSED, Outcome.FAILED}:
                misses += 1
                continue
            comparison.add(outcomes[suspect] is sought, outcomes[control] is sought)
            if not ACQUITTING_ODDS < comparison.e_value < CONVICTING_ODDS:
                break
            misses = 0 if outcomes[suspect] is sought else misses + 1

    def hits(self, recipe: Recipe, outcome: Outcome) -> int:
        """How many runs of `recipe` have ended with `outcome`."""
        tally = self.by_recipe[recipe]
        return tally.failures if outcome is Outcome.FAILED else tally.runs - tally.failures

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def describe(self, recipe: Recipe) -> str:
        """Completes "Failed 3 of 8 runs ..."."""
        return "of the command" if recipe == ALONE and not self.adapter.runs_alone else recipe.describe()

    @property
    def experiments(self) -> dict[Experiment, Tally]:
        return {name: self.by_experiment[name] for name in Experiment if self.by_experiment[name].runs}

    @property
    def seconds_left(self) -> float:
        return self.budget - self.adapter.elapsed()

    @property
    def varies_alone(self) -> bool:
        return len(set(self.alone)) > 1


def opposite(outcome: Outcome) -> Outcome:
    return Outcome.PASSED if outcome is Outcome.FAILED else Outcome.FAILED
