"""`run --repeat-new`: choose the tests, repeat them, and report the results."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from flakeboard.cli.hunt_display import SILENCE_SECONDS, first_line
from flakeboard.cli.terminal import Terminal
from flakeboard.client.api import Client
from flakeboard.domain.hunts import repeats
from flakeboard.domain.hunts.adapter import OutOfTimeError, Step
from flakeboard.domain.hunts.evidence import rate_ruled_out
from flakeboard.domain.hunts.repeats import MOST_FLAKES, NewFlake, Novelty, RepeatedTest, RepeatResult
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.wording import plural
from flakeboard.probe.reporting.transport import ServerError
from flakeboard.runner import new_tests
from flakeboard.runner.execution import ExecutionPlan
from flakeboard.runner.hunt.adapter import HANG_FACTOR, SHORTEST_HANG_SECONDS, HuntJob
from flakeboard.runner.hunt.archive import LocalStore
from flakeboard.runner.hunt.clock import TimeBudget
from flakeboard.runner.hunt.hunting import LONGEST_INLINE_RECIPE, hunt_command, replay_command
from flakeboard.runner.hunt.repeating import Repeater
from flakeboard.runner.new_tests import UploadedTests
from flakeboard.runner.outputs import sparing_outputs
from flakeboard.wire.pull_requests import NewTests

_SHOWN = 10


@dataclass(frozen=True)
class RepeatOptions:
    times: int
    budget: float
    fail: bool  # on a flake that the change brings
    destination: tuple[str, ...] = ()  # the options to repeat in a printed command


@dataclass(frozen=True)
class RepeatFinding:
    test: RepeatedTest
    summary: str
    failure: str
    command: str


class _RepeatProgress:
    """Prints only after a long silence. Never asks before repeating a test that writes live state."""

    def __init__(self, terminal: Terminal, clock: TimeBudget) -> None:
        self._terminal, self._clock, self._said_at, self._runs = terminal, clock, 0.0, 0

    def starting(self, step: Step) -> None:
        self._runs += 1

    def waiting(self, executed: int) -> None:
        if (now := self._clock.elapsed()) - self._said_at >= SILENCE_SECONDS:
            self._said_at = now
            self._terminal.say("", f"run {self._runs:,}, after {now:.0f} of {self._clock.budget:g} s")

    def allows(self, writers: Mapping[str, Sequence[str]]) -> bool:
        return True

    def checking(self) -> None: ...

    def found(self, polluter: str) -> None: ...

    def ended(self, step: Step, outcome: Outcome | None, message: str) -> None: ...


class NewTestRepeater:
    def __init__(
        self, options: RepeatOptions, plan: ExecutionPlan, client: Client, terminal: Terminal
    ) -> None:
        self.options = options
        self.findings: list[RepeatFinding] = []
        self.notes: list[str] = []  # all that was said, for the summary
        self.stopped_by: int | None = None
        self._plan, self._client, self._terminal = plan, client, terminal
        self._began = time.time()  # before the run
        self._selection = new_tests.RepeatSelection()

    @property
    def flakes(self) -> list[NewFlake]:
        brought = (each for each in self.findings if each.test.result is RepeatResult.FLAKY)
        return [
            NewFlake(each.test.test, each.summary, each.failure, each.command).masked() for each in brought
        ]

    def run(self, results: Sequence[UploadedTests], parameters: Mapping[str, str]) -> None:
        self._choose(results, parameters)
        if not (tests := list(self._selection.tests.values())):
            self._say("Repeats", "No test is new, or in a file that the change touches." if results else "")
            return
        new = sum(test.novelty is Novelty.NEW for test in tests)
        counts = {"new test": new, "older test": len(tests) - new}
        chosen = " and ".join(plural(number, noun) for noun, number in counts.items() if number)
        self._terminal.say("Repeats", f"{chosen}, {plural(self.options.times, 'time')} each")
        # Of the whole run: whichever test comes first in a repeat pays for the shared fixtures.
        slowest = max(seconds or 0 for each in results for seconds in each.parsed.seconds)
        clock = TimeBudget(self.options.budget)
        job = HuntJob(
            "",
            tuple(self._plan.command),
            dict(os.environ),
            clock,
            _RepeatProgress(self._terminal, clock),
            max(SHORTEST_HANG_SECONDS, HANG_FACTOR * slowest),
            tuple(self._plan.report_patterns),
            self.options.destination,
        )
        in_time = False
        sparing = sparing_outputs(job.reports, self._began)
        with clock.ended_by_signals(), sparing as variables, suppress(OutOfTimeError):
            repeater = Repeater(replace(job, environ={**job.environ, **variables}))
            repeater.find(repeats.that_fit(tests, self.options.times, clock.budget))
            ready = [test for test in tests if not test.caveat]
            in_time = not ready or repeats.repeat(ready, self.options.times, repeater.run, Random())
        self.stopped_by = clock.stopped_by
        if not in_time and not self.stopped_by:
            self._warn(f"The repeats used up their {clock.budget:g} s. Raise --repeat-budget.")
        self._tell(tests, job)
        if self.flakes and "pull_request" in parameters and results[0].upload:
            self._send(results[0].upload)

    def _send(self, upload: int) -> None:
        body = {"items": [asdict(flake) for flake in self.flakes[:MOST_FLAKES]]}
        try:
            self._client.request("PUT", f"/uploads/{upload}/new-flakes", body)
        except ServerError as error:
            self._warn(f"The pull request's page and comment will not show these flakes. {error}")

    def as_json(self) -> dict[str, Any]:
        found = {each.test.test: each for each in self.findings}

        def shown(test: RepeatedTest) -> dict[str, Any]:
            finding = found.get(test.test)
            return {
                "test": test.test,
                "new": test.novelty is Novelty.NEW,
                "result": test.result,
                "runs": len(test.attempts),
                "failures": len(test.failed),
                "ruled_out": rate_ruled_out(len(test.attempts))
                if test.result is RepeatResult.PASSED
                else None,
                "checks_nothing": test.checks_nothing,
                "note": test.caveat,
                "failure": finding and finding.failure,
                "command": finding and finding.command,
            }

        tests = [shown(test) for test in self._selection.tests.values()]
        return {"tests": tests, "known_flaky": list(self._selection.known_flaky), "notes": self.notes}

    def _choose(self, results: Sequence[UploadedTests], parameters: Mapping[str, str]) -> None:
        for tested in results:
            said = self._ask(tested.upload)
            changed = new_tests.changed_files(Path.cwd(), parameters, said)
            if not (said and said.compared):
                why = "The default branch has no run yet" if said else "The server did not say what is new"
                self._warn(f"{why}, so only the change's files tell which tests to repeat.")
            if changed is None:
                self._warn(
                    "git does not show which files the change touches, so their older tests are not "
                    "repeated. Fetch more history, as with fetch-depth: 100."
                )
            new_tests.select(self._selection, Path.cwd(), tested, said, changed)
        if known := list(self._selection.known_flaky):
            self._say("Known", f"Not repeated, being flaky before this change: {_listed(known)}.")

    def _ask(self, upload: int | None) -> NewTests | None:
        if upload is not None:
            with suppress(ServerError):
                return self._client.new_tests(upload)
        return None

    def _tell(self, tests: Sequence[RepeatedTest], job: HuntJob) -> None:
        by_result = defaultdict(list)
        for test in tests:
            by_result[test.result].append(test)
        for text in _passes(by_result[RepeatResult.PASSED]):
            self._say("Repeats", text, "green")
        if always := [test.test for test in by_result[RepeatResult.ALWAYS_FAILS]]:
            self._say("Failing", f"Failed every time, so no flake: {_listed(always)}.", "red")
        left_out = defaultdict(list)
        for test in by_result[RepeatResult.NOT_REPEATED]:
            left_out[test.caveat or "it did not run in the time"].append(test.test)
        for why, names in left_out.items():
            self._warn(f"Not repeated: {_listed(names)}: {why.rstrip('.')}.")
        if hollow := [test.test for test in tests if test.checks_nothing]:
            self._warn(f"New, and passed without a single assertion: {_listed(hollow)}.")

        store = LocalStore(os.environ, self._client.destination.project)
        self.findings = [
            _finding(t, job, store) for t in by_result[RepeatResult.FLAKY] + by_result[RepeatResult.UNSTEADY]
        ]
        for each in self.findings[:_SHOWN]:
            label, colour = (
                ("Flaky", "red") if each.test.result is RepeatResult.FLAKY else ("Unsteady", "yellow")
            )
            self._terminal.say(label, f"{each.test.test}: {each.summary}", colour)
            self._terminal.say("", f"  {each.failure}")
            self._terminal.say("Reproduce", each.command)
        if len(self.findings) > _SHOWN:
            self._terminal.say("", f"and {len(self.findings) - _SHOWN:,} more, which --json lists")

    def _say(self, label: str, text: str, colour: str | None = None) -> None:
        if text and text not in self.notes:
            self.notes.append(text)
            self._terminal.say(label, text, colour)

    def _warn(self, text: str) -> None:
        self._say("Warning", text, "yellow")


def _passes(tests: Sequence[RepeatedTest]) -> Iterator[str]:
    for runs in sorted({len(test.attempts) for test in tests}, reverse=True):
        alike = sum(len(test.attempts) == runs for test in tests)
        yield (
            f"{plural(alike, 'test')} passed {plural(runs, 'repeat')}, which rules out a flake rate above "
            f"{rate_ruled_out(runs):.0%}, with 95% confidence."
        )


def _finding(test: RepeatedTest, job: HuntJob, store: LocalStore) -> RepeatFinding:
    summary = f"failed {len(test.failed):,} of {plural(len(test.attempts), 'repeat')}"
    if test.failed:
        simplest = test.failed_alone or test.failed[0]
        summary += f", as when run {simplest.recipe.describe(names_shown=1)}"
        if len(test.failed) == len(test.attempts):
            summary += ". It passed in the suite, so it needs another test, or cannot be run twice"
        failure, command = simplest.failure, hunt_command(job, test.test)
        # A longer recipe would be kept in a file, which is gone with the CI job.
        if len(json.dumps(simplest.recipe.to_json())) <= LONGEST_INLINE_RECIPE:
            command = replay_command(job, test.test, simplest.recipe, store)
    else:
        summary = (
            f"failed in the suite, and passed {'on a retry' if test.passed_in_suite else 'when repeated'}"
        )
        failure, command = test.failure_in_suite, hunt_command(job, test.test)
    if test.caveat:
        summary += f". Not held against this change: {test.caveat}"
    return RepeatFinding(test, summary, first_line(failure or ""), command)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "")
