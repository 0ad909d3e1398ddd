"""Runs a hunt's steps with node:test, Jest, Vitest or Playwright."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path, PurePath
from typing import Self

from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.hunts.adapter import CollectedSuite, Step, Trial
from flakeboard.domain.hunts.naming import above, in_one_piece, tests_called
from flakeboard.domain.hunts.recipe import ALONE, EnvironmentChange, file_of
from flakeboard.domain.hunts.result import Experiment
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.runners.base import SCRIPT_FILE
from flakeboard.runner.hunt.adapter import HANG_SHARE, CommandError, ExplainedTrial, HuntJob
from flakeboard.runner.hunt.collection import no_such_test, several_tests
from flakeboard.runner.hunt.javascript_run import (
    Executed,
    JavaScriptExecution,
    JournalSummary,
    run_javascript,
)
from flakeboard.runner.hunt.observations import Observations
from flakeboard.runner.hunt.observing_adapter import ObservingAdapter
from flakeboard.runner.hunt.steered import EXIT_SECONDS
from flakeboard.runner.javascript.preloading import JavaScriptSteering

_PROGRAMS = frozenset(
    {
        "npm",
        "npx",
        "yarn",
        "pnpm",
        "node",
        "tsx",
        "nx",
        "turbo",
        "jest",
        "vitest",
        "playwright",
        "react-scripts",
    }
)
_NO_TEST = "::\0"  # after a file's name, to load it and run nothing
_WORSE_LAST = (Outcome.SKIPPED, Outcome.PASSED, Outcome.FAILED)


def may_be_javascript(job: HuntJob) -> bool:
    programs = {PurePath(word).stem for word in job.command}
    return bool(SCRIPT_FILE.search(file_of(job.test))) or not programs.isdisjoint(_PROGRAMS)


class JavaScriptAdapter(ObservingAdapter):
    def __init__(
        self, job: HuntJob, test: str, listed: Sequence[Executed], observations: Observations
    ) -> None:
        self._listed = {each.test: each.names for each in listed}
        suite = CollectedSuite(test, tuple(self._listed), by_file=True, has_hash_seed=False)
        super().__init__(job, suite, {*self._listed, *map(file_of, self._listed)})
        self._observations = observations
        self._quickest = float("inf")  # of the command, in seconds
        self.names = self._listed[test]

    @classmethod
    def open(cls, job: HuntJob) -> Self | None:
        """None where the probe cannot choose the command's tests."""

        def is_stuck(journal: JournalSummary, _seconds: float) -> bool:
            return journal.quiet_seconds > job.clock.budget * HANG_SHARE

        run = run_javascript(job, JavaScriptSteering(list=True), ALONE, is_stuck)
        if run.journal.is_watching:
            raise InvalidError("The command watches for changes. Give one that runs the tests once.")
        if not run.journal.runners:
            return None
        listed, observations = run.journal.attempts, Observations()
        found = _called(job.test, listed)
        if any(each.outcome is not Outcome.SKIPPED for each in listed if each.test in found):
            return None
        if not found and "node" in run.journal.runners:
            listed = _with_subtests(job, listed, observations)
            found = _called(job.test, listed)
        if len(found) > 1:
            raise InvalidError(several_tests(job.test, found))
        if found:
            session = next(each.session for each in listed if each.test == found[0])
            return cls(job, found[0], [each for each in listed if each.session == session], observations)
        if not listed or run.journal.errors:
            why = run.journal.errors[0] if run.journal.errors else f"it ended with code {run.code}"
            raise CommandError(f"The command did not load {job.test}: {why}", run.output)
        raise NotFoundError(no_such_test(job.test, list(dict.fromkeys(each.test for each in listed))))

    def is_removed(self, name: str) -> bool:
        file = file_of(name)
        return name not in self._known if file in self._known else not os.path.exists(file)

    def execute(self, step: Step) -> ExplainedTrial:
        recipe, test = step.recipe, self.suite.test
        self._ask_about_writers(recipe)
        self.job.user.starting(step)
        before = [name for name in recipe.before if name not in self.left_out]
        if recipe.before and not before:
            return ExplainedTrial(Trial(None), "the tests before it are left out", "")
        # With the test last, its file would be too, and a polluter in it would follow its other victims.
        order = in_one_piece(before, None if step.experiment is Experiment.VICTIMS else test)
        files = set(map(file_of, order))
        only = [*(file + _NO_TEST for file in recipe.imports if file not in files), *order]

        def is_late(journal: JournalSummary, seconds: float) -> bool:
            if step.allowance is None or seconds < step.allowance + self._quickest:
                return False
            begun = (*journal.unfinished, *(each.test for each in journal.attempts))
            return file_of(test) not in map(file_of, begun)

        def should_stop(journal: JournalSummary, seconds: float) -> bool:
            self.servers.look()
            return is_late(journal, seconds) or journal.quiet_seconds > self._patience(journal, order[-1])

        def observe(reports: list[Path]) -> None:
            at_home = EnvironmentChange.CLEAN_HOME not in recipe.environment
            self._observations.add(reports, at_home=at_home, owner=self._owner)
            self._observations.names |= self._listed

        with self.servers.watching() if recipe == ALONE else nullcontext():
            run = run_javascript(self.job, JavaScriptSteering(only=only), recipe, should_stop, observe)
        trial = self._trial(run, order)
        if run.code is None and is_late(run.journal, run.seconds):
            return ExplainedTrial(trial, "the tests before it took too long", run.output)
        return self._explain(run, trial, is_only_file=len(files | set(recipe.imports)) == 1)

    def _owner(self, name: str) -> str:
        """node:test makes subtests as their parent runs, so only the parent may have been listed."""
        return next((each for each in (name, *above(name)[:0:-1]) if each in self._listed), name)

    def _patience(self, journal: JournalSummary, last: str) -> float:
        if journal.unfinished:
            return self.hang_seconds(timed=self._owner(journal.unfinished[-1]) == self.suite.test)
        # An open handle can keep a runner alive for ever. Playwright's retries and hooks are silent, though.
        has_ended = any(self._owner(each.test) == last for each in journal.attempts)
        return (
            EXIT_SECONDS
            if has_ended and "playwright" not in journal.runners
            else self.hang_seconds(timed=False)
        )

    def _trial(self, run: JavaScriptExecution, order: Sequence[str]) -> Trial:
        """A test has failed if any attempt has: a retry, a subtest, or its run in one of several projects."""
        test, chosen = self.suite.test, set(order)
        outcomes: dict[str, Outcome] = {}
        seconds: dict[str, float] = {}
        for attempt in run.journal.attempts:
            if (name := self._owner(attempt.test)) in chosen:
                outcomes[name] = max(
                    attempt.outcome, outcomes.get(name, attempt.outcome), key=_WORSE_LAST.index
                )
                seconds[name] = seconds.get(name, 0) + attempt.seconds
                if attempt.failure:
                    self._messages[name] = attempt.failure
        executed = [name for name in outcomes if outcomes[name] is not Outcome.SKIPPED]
        # Starting a file often costs more than its tests, and orders are cut to fit by these times.
        self._quickest = min(self._quickest, run.seconds)
        starting = max(0.0, run.seconds - self._quickest - sum(seconds.values())) / max(len(seconds) - 1, 1)
        seconds = {name: own + starting * (name != test) for name, own in seconds.items()}
        ran = executed[: executed.index(test)] if test in executed else executed
        return Trial(outcomes.get(test), tuple(ran), seconds, outcomes)

    def _explain(self, run: JavaScriptExecution, trial: Trial, *, is_only_file: bool) -> ExplainedTrial:
        test, journal = self.suite.test, run.journal
        outcome, message = trial.outcome, ""
        unfinished = [self._owner(name) for name in journal.unfinished]
        for other in (name for name in unfinished if name != test):
            self.left_out.add(other)
            self.note(f"{other} was left out after it {'hung' if run.code is None else 'ended its process'}.")
        if test in unfinished:
            outcome = Outcome.FAILED
            message = self.hang_message() if run.code is None else "its process ended while it was running"
        elif outcome is Outcome.FAILED:
            message = self._messages.get(test, "")
        elif unfinished and outcome is not Outcome.PASSED:
            outcome, message = None, f"{unfinished[0]} did not finish"
        elif outcome is not Outcome.PASSED and journal.errors:
            # Its file or its suite's hook has failed, unless that of another test has.
            outcome, message = Outcome.FAILED if is_only_file else None, journal.errors[0]
        elif outcome is Outcome.SKIPPED:
            message = "says its runner"
        elif outcome is None:
            message = f"the command {'hung' if run.code is None else f'ended with code {run.code}'} before it"
        return ExplainedTrial(Trial(outcome, trial.ran, trial.seconds, trial.outcomes), message, run.output)


def _called(wanted: str, listed: Sequence[Executed]) -> list[str]:
    return tests_called(wanted, {each.test: each.names for each in listed})


def _with_subtests(job: HuntJob, listed: list[Executed], observations: Observations) -> list[Executed]:
    """Runs the tests that may hold the wanted one, since node:test cannot list subtests."""
    files = {file_of(each.test) for each in listed}
    parents = [each.test for each in listed if job.test.startswith(f"{each.test} > ")]
    only = parents or [file for file in files if f"/{file_of(job.test)}".endswith(f"/{file}")] or None
    run = run_javascript(
        job,
        JavaScriptSteering(only=only),
        ALONE,
        lambda journal, _: journal.quiet_seconds > job.clock.budget * HANG_SHARE,
        lambda reports: observations.add(reports, at_home=True),
    )
    subtests: dict[str, list[Executed]] = {each.test: [] for each in listed}
    for attempt in run.journal.attempts:
        if attempt.test not in subtests and (
            parent := next(filter(subtests.__contains__, above(attempt.test)), None)
        ):
            subtests[parent].append(attempt)
    return [test for each in listed for test in subtests[each.test] or [each]]
