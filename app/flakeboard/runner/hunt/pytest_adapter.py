"""Runs a hunt's steps with pytest."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

from flakeboard.domain.hunts.adapter import OutOfTimeError, Step, Trial
from flakeboard.domain.hunts.recipe import ALONE, Recipe, file_of
from flakeboard.domain.hunts.result import Experiment
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.runner.hunt.adapter import ExplainedTrial, HuntJob
from flakeboard.runner.hunt.collection import Collection, names_pytest
from flakeboard.runner.hunt.launcher import Ended
from flakeboard.runner.hunt.leaks import LeakSearch, Undone
from flakeboard.runner.hunt.observing_adapter import ObservingAdapter
from flakeboard.runner.hunt.steered import Events, run_pytest

# What a person would add to pytest's command line to switch off each plugin that gets in the way.
_AGAINST_OPTIONS = {"randomly_seed": ["-p", "no:randomly"]}
_AGAINST_OVERRIDDEN = {"numprocesses": ["-n0"], "reruns": ["--reruns=0"], "maxfail": ["--maxfail=0"]}
# A plain command is tried so often where something reorders tests, in case the right order came by chance.
CHECKS_IF_REORDERED = 6


class PytestAdapter(ObservingAdapter):
    def __init__(self, job: HuntJob, collection: Collection) -> None:
        super().__init__(job, collection.suite, {*collection.collected, *collection.suite.files})
        self._collection = collection
        self._leaks = LeakSearch()

    def find_leaks(self, recipe: Recipe, polluter: str, tries: int) -> tuple[str, ...]:
        """Python state if undoing it helps, and otherwise what the probe saw."""

        def run(undo: Sequence[str] | None, preload: Sequence[str]) -> Undone:
            step = Step(Experiment.LEAKS, recipe)
            plan = self._plan(step, recipe.before) | {"polluter": polluter, "undo": undo, "preload": preload}
            for _ in range(tries):
                self.job.user.starting(step)
                events, ended = run_pytest(self.job, self.job.command, plan, recipe, self._limit)
                ends, told = events.of("end"), (events.of("undone") or [{}])[0]
                last = (ends[-1]["id"], ends[-1]["outcome"]) if ends and ended.code is not None else None
                if not (helped := last == (self.suite.test, "passed")):
                    break
            return Undone(helped, tuple(told.get("names", ())), tuple(told.get("imported", ())))

        self._ask_about_writers(recipe)
        proven: tuple[str, ...] = ()
        with suppress(OutOfTimeError):
            if self.left_out.isdisjoint(recipe.before):
                proven = self._leaks.find(run)
        return proven or super().find_leaks(recipe, polluter, tries)

    def is_removed(self, name: str) -> bool:
        return self._collection.is_removed(name)

    def execute(self, step: Step) -> ExplainedTrial:
        self._ask_about_writers(step.recipe)
        self.job.user.starting(step)
        test = self.suite.test
        before = [name for name in step.recipe.before if name not in self.left_out]
        if step.recipe.before and not before:
            return ExplainedTrial(Trial(None), "the tests before it are left out", "")
        plan, recipe = self._plan(step, before), step.recipe
        with self.servers.watching() if recipe == ALONE else nullcontext():
            events, ended = run_pytest(
                self.job, self.job.command, plan, recipe, self._limit, self._observations, self.servers
            )
        self.names = self._observations.names.get(test)
        self._messages |= {
            end["id"]: end["message"] for end in events.of("end") if end["outcome"] == "failed"
        }
        return self._read(events, ended)

    def _plan(self, step: Step, before: Sequence[str]) -> dict[str, object]:
        files = {*step.recipe.imports, *map(file_of, [*before, self.suite.test])}
        return {
            "mode": "steer",
            "test": self.suite.test,
            "before": before,
            "files": [path for file, path in self._collection.files.items() if file in files],
            "allowance": step.allowance,
            "until": None if step.until is None else step.until.name.lower(),
        }

    def plain_command(self, recipe: Recipe) -> list[str] | None:
        """The user's command with other paths. It is offered only after it was seen to fail as it should."""
        if not names_pytest(self.job):  # a script may do anything with its arguments
            return None
        collection = self._collection
        order = [*recipe.before, self.suite.test]
        command = list(self.job.command)
        for path in collection.paths:
            if path in command[1:]:
                del command[len(command) - 1 - command[::-1].index(path)]
        for switches, present in (
            (_AGAINST_OPTIONS, collection.options),
            (_AGAINST_OVERRIDDEN, collection.overridden),
        ):
            command += [word for option, words in switches.items() if option in present for word in words]
        imported = sorted(
            {*recipe.imports, self.suite.test}, key=lambda at: self.suite.files.index(file_of(at))
        )
        command += map(collection.argument, [*recipe.before, *imported])
        command += [f"--deselect={file}::" for file in recipe.imports]

        for _ in range(CHECKS_IF_REORDERED if collection.is_reordered and recipe.before else 1):
            self._ask_about_writers(recipe)
            self.job.user.checking()
            events, ended = run_pytest(self.job, command, {"mode": "watch"}, recipe, self._limit)
            trial = self._read(events, ended).trial
            started = [event["id"] for event in events.of("start")]
            if trial.outcome is not Outcome.FAILED or started != order or ended.code == 0:
                return None
        return command

    def _limit(self, test: str) -> float:
        return self.hang_seconds(timed=test == self.suite.test)

    def _read(self, events: Events, ended: Ended) -> ExplainedTrial:
        test, ends = self.suite.test, events.of("end")
        trial = Trial(
            None,
            tuple(end["id"] for end in ends),
            {end["id"]: end["seconds"] for end in ends},
            {end["id"]: Outcome[end["outcome"].upper()] for end in ends},
        )
        if unfinished := events.unfinished:
            died = f"the process ended with code {ended.code}"
            if unfinished == test:
                message = self.hang_message() if ended.code is None else died
                return ExplainedTrial(replace(trial, outcome=Outcome.FAILED), message, ended.output)
            self.left_out.add(unfinished)
            self.note(
                f"{unfinished} was left out after it {'hung' if ended.code is None else 'ended pytest'}."
            )
            return ExplainedTrial(trial, f"{unfinished} did not finish", ended.output)
        own = ends[-1] if ends and ends[-1]["id"] == test else None
        # A file that can be imported in some runs only has failed in the others.
        own = own or next((event for event in events.of("uncollected") if event["id"] == file_of(test)), None)
        if own is None:
            return ExplainedTrial(trial, f"pytest ended with code {ended.code} before the test", ended.output)
        trial = replace(trial, outcome=Outcome[own["outcome"].upper()], ran=trial.ran[:-1])
        return ExplainedTrial(trial, own["message"], ended.output)
