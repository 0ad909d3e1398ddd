"""From one surprising run among other tests to the tests that cause it.

The same search finds a polluter (the test passes alone, and a failure is sought) and the test that another
depends on (it fails alone, and a pass is sought).
"""

from contextlib import suppress
from dataclasses import replace

from flakeboard.domain.hunts.adapter import OutOfTimeError, Step, Trial
from flakeboard.domain.hunts.bisection import MOST_PIECES, Part, shrink
from flakeboard.domain.hunts.evidence import runs_to_see
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner, opposite
from flakeboard.domain.hunts.orders import Orders
from flakeboard.domain.hunts.recipe import ALONE, EnvironmentChange, Recipe, file_of
from flakeboard.domain.hunts.result import Culprits, Experiment
from flakeboard.domain.parsed_reports import Outcome

CLEAN_HOME = Recipe(environment=(EnvironmentChange.CLEAN_HOME,))
LASTING_STREAK = 5  # controls in a row that must end the new way before lasting state is believed
RECHECKS = 2  # runs that a suspect gets to repeat its effect before any time goes into bisecting it
SURELY = 0.99  # a test stays among the culprits only if its absence was tried this thoroughly


class CulpritSearch:
    def __init__(
        self, runner: ExperimentRunner, orders: Orders, sought: Outcome, *, effect_is_proven: bool = False
    ) -> None:
        self._runner = runner
        self._orders = orders
        self._sought = sought
        self._effect_is_proven = effect_is_proven  # of another polluter, so fewer runs will do

    def follow(self, step: Step, trial: Trial, control: Recipe = ALONE) -> Culprits | None:
        """Looks into a run that ended with the outcome that is sought."""
        suspects = self._suspects(step, trial)
        if not suspects:
            return None
        self._hold(suspects[0])
        if all(self._shows(Experiment.CONTROL, control) for _ in range(LASTING_STREAK)):
            found = self._follow_lasting(suspects[0], control)
        else:
            found = self._first_proved(suspects, control)
        self._runner.lead = None
        return found

    def _suspects(self, step: Step, trial: Trial) -> list[Recipe]:
        """In a sweep, what ran since the test's previous execution; failing that, everything that ran."""
        test = self._runner.suite.test
        if trial.ran == (test,):
            return []
        everything = tuple(name for name in trial.ran if name != test)
        imports = tuple(file for file in step.recipe.imports if file != file_of(test))
        orders = dict.fromkeys([trial.since(test), everything])
        return [Recipe(before, imports) for before in orders if before or imports]

    def _first_proved(self, suspects: list[Recipe], control: Recipe) -> Culprits | None:
        for suspect in suspects:
            # Imports rarely matter, and every later run is quicker without them.
            bare = Recipe(suspect.before) if suspect.before else suspect
            for misses, tried in enumerate([bare, *[suspect] * RECHECKS]):
                if self._shows(Experiment.BISECTION, _on_top(control, tried)):
                    self._hold(tried)
                    return self._prove(self._narrow(tried, control, max(misses, 1)), control)
        return None

    def _prove(self, suspect: Recipe, control: Recipe) -> Culprits | None:
        recipe = _on_top(control, suspect)
        is_plain = self._effect_is_proven and self._runner.always_fails(recipe, control)
        if not is_plain and not self._runner.proves_effect(recipe, control, self._sought):
            return None
        found = Culprits(suspect.others, recipe, control)
        hits, runs = self._runner.hits(recipe, self._sought), self._runner.by_recipe[recipe].runs
        # An intermittent effect may have kept an innocent test in, by not showing when that was left out.
        # A lone test that has had its effect every time leaves nothing to look at again.
        tries = runs_to_see(hits / runs, SURELY)
        with suppress(OutOfTimeError):
            if (
                (tries > 1 or len(suspect.others) > 1)
                and len(suspect.others) <= MOST_PIECES
                and (fewer := self._narrow(suspect, control, tries)) != suspect
            ):
                return self._prove(fewer, control)
        return found

    def _narrow(self, suspect: Recipe, control: Recipe, tries: int) -> Recipe:
        def suffices(before: Part, imports: Part) -> bool:
            part = Recipe(before, imports)
            if part == ALONE or not self._shows(Experiment.BISECTION, _on_top(control, part), tries):
                return False
            self._hold(part)
            return True

        before, imports = suspect.before, suspect.imports
        if imports and suffices(before, ()):
            imports = ()
        elif imports and before and suffices((), imports):
            before = ()
        before = shrink(before, lambda part: suffices(part, imports))
        imports = shrink(imports, lambda part: suffices(before, part))
        # Running a test imports its file, and that alone may do the harm.
        for test in before:
            rest, file = tuple(other for other in before if other != test), file_of(test)
            files = (*imports, file) if file not in (*imports, file_of(self._runner.suite.test)) else imports
            if len(before) <= MOST_PIECES and files != imports and suffices(rest, files):
                before, imports = rest, files
        return Recipe(before, imports)

    def _follow_lasting(self, suspect: Recipe, control: Recipe) -> Culprits | None:
        """The control has changed too, so the state outlives the process. A hunt never deletes it."""
        self._runner.lead = None
        reset = self._reset() if control == ALONE else None
        if reset is not None and (found := self._first_proved([suspect], reset)):
            self._runner.note(
                f"The state outlives the process. Each run was reset by running {reset.describe()}."
            )
            return found
        # With a temporary folder of their own, the tests' files in the usual one come into the probe's view.
        self._runner.run(Step(Experiment.HOME, _on_top(CLEAN_HOME, Recipe(suspect.before))))
        shared = {test: state for test in suspect.before if (state := self._runner.adapter.shared_with(test))}
        if len(shared) == 1:
            [(test, state)] = shared.items()
            recipe = _on_top(control, Recipe((test,)))
            if self._shows(Experiment.CONFIRMATION, recipe):
                return Culprits((test,), recipe, control, state)
        when = replace(suspect, imports=()) if suspect.before else suspect
        self._runner.note(
            f"The outcome changed {when.describe()} and stayed so in fresh processes. That may be chance:"
            " reset the files and servers that the test uses, and hunt again to see if it repeats."
        )
        return None

    def _reset(self) -> Recipe | None:
        """A condition under which the test ends as it did at first: an empty HOME, or a test that cleans."""
        usual = opposite(self._sought)
        if self._runner.shows(usual, Experiment.HOME, CLEAN_HOME):
            return CLEAN_HOME
        if self._runner.suite.by_file:
            writers = (
                Recipe((test,)) for test in self._orders.others if self._runner.adapter.shared_with(test)
            )
            return next(
                (each for each in writers if self._runner.shows(usual, Experiment.AFTER_EACH, each)), None
            )
        if not self._orders.can_sweep:
            return None
        step = self._orders.sweep(usual, again=True)
        trial = self._runner.run(step)
        cleaners = self._suspects(step, trial) if trial.outcome is usual else []
        return Recipe(cleaners[0].before) if cleaners and cleaners[0].before else None

    def _shows(self, experiment: Experiment, recipe: Recipe, tries: int = 1) -> bool:
        return self._runner.shows(self._sought, experiment, recipe, tries)

    def _hold(self, suspect: Recipe) -> None:
        if self._sought is Outcome.FAILED:
            self._runner.lead = suspect


def _on_top(control: Recipe, suspect: Recipe) -> Recipe:
    return replace(control, before=control.before + suspect.before, imports=suspect.imports)
