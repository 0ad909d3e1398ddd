"""Runs a hunt's steps with a runner whose tests it can neither list nor order."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from flakeboard.client.reports import Report, ReportWatch, read_here
from flakeboard.domain import runners
from flakeboard.domain.cached import drop_cached
from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.hunts import conclusions
from flakeboard.domain.hunts.adapter import CollectedSuite, OutOfTimeError, Step, Trial
from flakeboard.domain.hunts.choosers import MAVEN_REPORTS, maven_flags
from flakeboard.domain.hunts.naming import is_called
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Conclusion
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.domain.wording import plural
from flakeboard.runner.hunt.adapter import ExplainedTrial, HuntJob, ProcessAdapter
from flakeboard.runner.hunt.collection import no_such_test
from flakeboard.runner.hunt.launcher import Ended, launch

# Two real runs within one second can write the same report, time stamp and all.
TIME_STAMP_SECONDS = 1.0


class _RestoredError(Exception):
    """The test did not run, since a cache had its result. The message says how to prevent that."""


class CommandAdapter(ProcessAdapter):
    def __init__(self, job: HuntJob) -> None:
        self._choosing = maven_flags(job.command, job.test)
        if self._choosing and not job.reports:
            job = replace(job, reports=(MAVEN_REPORTS,))
        super().__init__(job, CollectedSuite(job.test, has_hash_seed=not self._choosing))
        self._command, _ = runners.without_caches([*job.command, *self._choosing], job.environ)
        self._others: int | None = None  # the most other tests that a report has shown to run
        self._suites_seen: set[bytes] = set()
        self.note("Order and writes to live state were not examined: no probe reaches this command's tests.")
        if not job.reports:
            self.note(
                "Any failure of the command counted against the test, and a result that a build cache "
                "restored in silence counted as a pass. --report would tell them apart."
            )

    @property
    def runs_alone(self) -> bool:
        return self._others == 0

    def qualify(self, found: Conclusion) -> Conclusion:
        if self.cache_advice:
            return conclusions.cached(self.cache_advice)
        found = conclusions.allowing_for_servers(found, self.servers.used())
        if self._others:
            why = f"the command runs {plural(self._others, 'other test')}, which the hunt cannot leave out"
            return conclusions.allowing_for_other_tests(found, why, known=True)
        if self._others is None:
            why = "without --report, it does not see which tests the command runs"
            return conclusions.allowing_for_other_tests(found, why, known=_starts_a_runner(self.job.command))
        return found

    def check(self, recipe: Recipe) -> None:
        if recipe.others:
            raise InvalidError("The recipe orders tests, and the hunt cannot choose those of this command.")

    def plain_command(self, recipe: Recipe) -> list[str] | None:
        return [*self.job.command, *self._choosing]

    def execute(self, step: Step) -> ExplainedTrial:
        """Ends the hunt if results keep coming from a cache."""
        with suppress(_RestoredError):
            return self._execute(step)
        time.sleep(TIME_STAMP_SECONDS)
        try:
            return self._execute(step)
        except _RestoredError as restored:
            self.cache_advice = str(restored)
            raise OutOfTimeError from None

    def _execute(self, step: Step) -> ExplainedTrial:
        job = self.job
        job.user.starting(step)
        watch, began = ReportWatch(job.reports), time.monotonic()

        def is_stuck() -> bool:
            job.user.waiting(0)
            self.servers.look()
            return time.monotonic() - began > self.hang_seconds()

        with self.servers.watching():
            ended = launch(self._command, job.environ, step.recipe, job.clock, is_stuck)
        seconds = {job.test: time.monotonic() - began}
        outcome, message = self._judge(ended, watch.written())
        return ExplainedTrial(Trial(outcome, seconds=seconds), message, ended.output)

    def _judge(self, ended: Ended, reports: list[Report]) -> tuple[Outcome | None, str]:
        if ended.code is None:
            return Outcome.FAILED, self.hang_message()
        if not reports and not ended.code:
            # With a report that it left alone, or with none, only the output can tell.
            tools = runners.cached_in_output(ended.output)
            if tools or (self.job.reports and self.names):
                raise _RestoredError(runners.cache_advice(tool.name for tool in tools))
        if not self.job.reports:
            return (Outcome.FAILED, f"exit code {ended.code}") if ended.code else (Outcome.PASSED, "")
        if not reports:
            return None, f"the command wrote no report at {' '.join(self.job.reports)}"
        try:
            parsed = read_here(reports, strip_repeats=False)
        except InvalidError as error:
            return None, str(error)
        listed, digests = self._attempts(parsed), [suite.digest for suite in parsed.suites if suite.digest]
        drop_cached(parsed, self._suites_seen)
        self._suites_seen.update(digests)
        attempts = self._attempts(parsed)
        if listed and not attempts:
            raise _RestoredError(runners.cache_advice(parsed.producers))
        if failed := [attempt for attempt in attempts if parsed.outcome[attempt] is Outcome.FAILED]:
            return Outcome.FAILED, message_of(parsed.failures[failed[0]])
        if any(parsed.outcome[attempt] is Outcome.PASSED for attempt in attempts):
            return Outcome.PASSED, ""
        return (Outcome.SKIPPED, "says the report") if attempts else (None, "it is not in the report")

    def _attempts(self, parsed: ParsedReports) -> list[int]:
        wanted = self.job.test
        names = [identity.names for identity in parsed.tests]
        own = {place for place, test in enumerate(names) if is_called(test, wanted)}
        full = sorted({f"{test.classname}::{test.name}" for test in (names[at] for at in own)})
        if len(full) > 1:
            raise InvalidError(f"Several tests are called {wanted}. Name one of {', '.join(full)}.")
        if own:
            ran = {
                test
                for test, ended in zip(parsed.test, parsed.outcome, strict=True)
                if ended is not Outcome.SKIPPED
            }
            self._others = max(self._others or 0, len(ran - own))
            self.names = names[min(own)]
        elif self.names is None:
            raise NotFoundError(no_such_test(wanted, [test.name for test in names]))
        return [attempt for attempt, test in enumerate(parsed.test) if test in own]


def _starts_a_runner(command: Sequence[str]) -> bool:
    """As `jest` and `npm test` do. Any other command is taken to be the test itself."""
    is_test_task = any(word.startswith("test") and " " not in word for word in command[1:3])
    return is_test_task or bool(runners.started_by(" ".join(command).split()))
