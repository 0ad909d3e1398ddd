"""The steps of `flakeboard run`: execute, upload, repeat, and print a summary."""

import contextlib
import re
import signal
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flakeboard.cli.ci.gating import GateSession, Round
from flakeboard.cli.ci.repeating import NewTestRepeater, RepeatOptions
from flakeboard.cli.ci.uploads import UploadReporter
from flakeboard.cli.terminal import Terminal
from flakeboard.client.api import Client
from flakeboard.client.delivery import UploadResult, UploadSender
from flakeboard.client.gate import Policy
from flakeboard.domain.cached import drop_cached
from flakeboard.domain.findings import HazardKind
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.runners import cache_advice
from flakeboard.domain.wording import plural
from flakeboard.probe.reporting.config import ServerConfig
from flakeboard.runner.execution import CommandExecution, ExecutionPlan, UploadPart, execute
from flakeboard.runner.new_tests import UploadedTests, typed_names
from flakeboard.runner.process import NotStartedError
from flakeboard.runner.series import RunSeries
from flakeboard.runner.signals import deferring
from flakeboard.runner.tally import LocalResults, LocalTestResult
from flakeboard.wire.pull_requests import entry_of

_FLUSH_SECONDS = 5.0  # somebody is waiting for the prompt

_SHOWN = 10
_CHILD = re.compile(r"What the child process (.+) did was not seen\.")
_GRAVEST_FIRST = (HazardKind.WRITES_LIVE_STATE, HazardKind.SHARED_SERVER, HazardKind.LEAKS_STATE)


class RunSession:
    """Everything of ours goes to standard error: standard output is the command's."""

    def __init__(
        self,
        plan: ExecutionPlan,
        destination: ServerConfig,
        given: Mapping[str, str],
        runs: int,
        dry_run: bool,
        policy: Policy,
        summary: Path | None,
        repeats: RepeatOptions | None = None,
    ) -> None:
        self._plan = plan
        self._runs = runs
        self._series = RunSeries(plan, given, runs)
        # A laptop's spool goes with its next run. A job's may vanish with the machine.
        self._sender = UploadSender(destination, dry_run, retry=self._series.facts.system is not None)
        self._terminal = Terminal(aside=True)
        self._uploads = UploadReporter(self._sender, self._terminal)
        self._tally = LocalResults()
        self._gating = GateSession(Client(destination), policy, self._terminal, summary)
        self._repeating = repeats and NewTestRepeater(repeats, plan, Client(destination), self._terminal)
        self._results: list[UploadedTests] = []  # kept only for the repeats
        self._rounds: list[Round] = []
        self.stopped_by: int | None = None
        self._parameters: Mapping[str, str] = {}  # of the current run
        self._sent_early: dict[UploadPart, UploadResult] = {}
        self._awaiting_judgement = False
        self._all_reported = True
        self._suites_seen: set[bytes] = set()
        self._cache_is_undefeated = False

    def run(self, seeds: Iterator[str | None]) -> int:
        """The first exit code that is not 0 after the gate, or else 0."""
        cut_short = None
        try:
            cancelled_by = self._repeat(seeds)
            if cancelled_by and (self.stopped_by or len(self._rounds) < self._runs):
                cut_short = -cancelled_by
            self._sum_up(wait_for_findings=not cancelled_by)
            if self._repeating and self._repeating.stopped_by:
                return -self._repeating.stopped_by
            if not cancelled_by:
                return self._gating.exit.code
        except NotStartedError as error:
            self._terminal.fail(str(error))
            return error.code
        except KeyboardInterrupt:
            cut_short = -signal.SIGINT
            self._sum_up(wait_for_findings=False)
        return cut_short or next(filter(None, self._codes), 0)

    @property
    def _codes(self) -> list[int]:
        return [each.code for each in self._rounds]

    @property
    def all_stored(self) -> bool:
        return self._all_reported and not any(delivery.problem for delivery in self._uploads.deliveries)

    def _repeat(self, seeds: Iterator[str | None]) -> int | None:
        for number, seed in zip(range(1, self._runs + 1), seeds, strict=False):
            label = f"run {number} of {self._runs}" if self._runs > 1 else "this run"
            if self._runs > 1 or seed:
                self._announce_start(number, seed)
            self._parameters = self._series.parameters(number)
            with deferring(self.stop), execute(self._plan, seed, self) as execution:
                self._rounds.append(Round(execution.code, execution.blocker))
                self._report(label, execution)
            if cancelled_by := execution.cancelled_by or self.stopped_by:
                return cancelled_by
            if not any(len(part.parsed.test) for part in execution.parts) and self._cache_is_undefeated:
                break
        return None

    def excuses(self, session: UploadPart) -> bool:
        """Uploads the session and asks the gate. Prints nothing yet, since pytest is still writing."""
        delivery = self._sent_early[session] = self._uploads.send(session.reports, self._origin(session))
        with contextlib.suppress(KeyboardInterrupt):
            try:
                self._awaiting_judgement = True
                return not self.stopped_by and self._gating.excuses(delivery)
            finally:
                self._awaiting_judgement = False
        return False

    def stop(self, number: int) -> None:
        """The probe's reports go with this process, so they are spooled before it ends."""
        self.stopped_by = self.stopped_by or number
        self._sender.stop()
        if self._awaiting_judgement:
            raise KeyboardInterrupt

    def _origin(self, part: UploadPart) -> dict[str, str]:
        return {**part.parameters, **self._parameters}  # what the user gave beats what was measured

    def _announce_start(self, number: int, seed: str | None) -> None:
        phrases = [f"{number} of {self._runs}"]
        if seed:
            phrases.append(f"shuffled with --seed {seed}")
        if failed := sum(code != 0 for code in self._codes):
            phrases.append(f"{failed} failed so far")
        self._terminal.say("Run", ", ".join(phrases))

    def _report(self, label: str, execution: CommandExecution) -> None:
        for problem in execution.problems:
            self._all_reported = False
            self._uploads.warn(problem)
        if execution.seed and not any("seed" in part.parameters for part in execution.parts):
            self._uploads.warn(
                "Nothing was shuffled: the probe did not reach this runner. Use its own option."
            )
        if execution.cancelled_by:
            self._sender.hurry()
        for part in execution.parts:
            merged = self._origin(part)
            self._leave_out_cached(part)
            code = merged.get("tree") or merged.get("commit", "")
            self._tally.add(part.parsed, part.parameters["variant"], code, part.parameters.get("seed"))
            if not self._uploads.deliveries:
                self._uploads.announce(self._series.facts, merged)
            named = f"{label} on {merged['variant']}" if len(execution.parts) > 1 else label
            if sent := self._sent_early.pop(part, None):
                self._uploads.tell(named, part.reports, merged, sent)
            else:
                self._uploads.deliver(named, part.reports, merged)
            self._rounds[-1].add(self._uploads.deliveries[-1], part.excused if part.sessions else None)
            self._rounds[-1].note(part.parsed)
            if self._repeating:
                receipt = self._uploads.deliveries[-1].receipt
                self._results.append(
                    UploadedTests(part.parsed, typed_names(part), receipt.id if receipt else None)
                )

    def _leave_out_cached(self, part: UploadPart) -> None:
        if self._runs == 1:
            return
        if drop_cached(part.parsed, self._suites_seen).tests or "cached" in part.parameters:
            self._cache_is_undefeated = True
            self._uploads.warn(
                "--repeat cannot defeat this command's cache: results were restored and not run, so they "
                f"do not count. {cache_advice(part.parsed.producers)}"
            )
        self._suites_seen.update(suite.digest for suite in part.parsed.suites if suite.digest)

    def _sum_up(self, wait_for_findings: bool) -> None:
        show_outcomes(self._terminal, self._tally, self._codes)
        if self._plan.observe:
            show_gaps(self._terminal, self._tally)
        if wait_for_findings:
            self._uploads.flush(_FLUSH_SECONDS)
            self._uploads.fetch_findings()
            self._gating.judge(self._rounds, server_is_quick=self._uploads.server_is_quick)
        # The server knows the project's allow-list, and which hazards are new.
        if self._uploads.findings is None:
            show_hazards(self._terminal, self._tally)
        self._uploads.conclude()
        if wait_for_findings:
            self._repeat_new_tests()
            self._gating.conclude(self._uploads.link())

    def _repeat_new_tests(self) -> None:
        if not (repeating := self._repeating):
            return
        repeating.run(self._results, self._parameters)
        link = self._uploads.link() or self._sender.destination.url
        flakes = [entry_of(flake, link) for flake in repeating.flakes]
        self._gating.add_repeats(flakes, repeating.notes, fail=repeating.options.fail)

    def keep_comment(self) -> None:
        self._uploads.keep_comment()

    def as_json(self) -> dict[str, Any]:
        tally = self._tally
        failed = [
            {
                "test": record.names.as_typed,
                "variant": record.variant,
                "passed": record.attempts[Outcome.PASSED],
                "failed": record.attempts[Outcome.FAILED],
                "seed": record.failing_seed,
            }
            for record in (*tally.flaky(), *tally.failing())
        ]
        hazards = [
            {"kind": kind, "summary": summary, "tests": [names.as_typed for names in tests.values()]}
            for (kind, summary), tests in tally.hazards.items()
        ]
        return self._uploads.as_json() | {
            "command_codes": self._codes,
            "failed_tests": failed,
            "hazards": hazards,
            "judgements": [asdict(each) for each in self._gating.judgements],
            "repeats": self._repeating and self._repeating.as_json(),
            "gate": self._gating.exit.why,
        }


def show_outcomes(terminal: Terminal, tally: LocalResults, codes: Sequence[int]) -> None:
    """Lists failing tests only after several runs: after one, the runner has just listed them."""
    several = len(codes) > 1
    if several:
        failed = sum(code != 0 for code in codes)
        terminal.say("Summary", f"{plural(len(codes), 'run')}: {len(codes) - failed} passed, {failed} failed")
    _show(terminal, "Flaky", [_line(record, tally) for record in tally.flaky()], "yellow")
    if several:
        _show(terminal, "Failing", [_line(record, tally) for record in tally.failing()], "red")


def show_hazards(terminal: Terminal, tally: LocalResults) -> None:
    def gravity(hazard: tuple[HazardKind, str]) -> int:
        return _GRAVEST_FIRST.index(hazard[0]) if hazard[0] in _GRAVEST_FIRST else len(_GRAVEST_FIRST)

    lines = []
    for hazard in sorted(tally.hazards, key=gravity):
        first, *others = tally.hazards[hazard].values()
        lines.append(f"{first.as_typed}{f' and {len(others):,} more' if others else ''}: {hazard[1]}")
    _show(terminal, "Hazard", lines, "yellow")


def show_gaps(terminal: Terminal, tally: LocalResults) -> None:
    children = {sentence: found[1] for sentence in tally.unseen if (found := _CHILD.fullmatch(sentence))}
    lines = [sentence for sentence in tally.unseen if len(children) == 1 or sentence not in children]
    if len(children) > 1:
        lines.append(f"What these child processes did was not seen: {', '.join(sorted(children.values()))}.")
    _show(terminal, "Unseen", lines, None)


def _show(terminal: Terminal, label: str, lines: Sequence[str], colour: str | None) -> None:
    for line in lines[:_SHOWN]:
        terminal.say(label, line, colour)
    if len(lines) > _SHOWN:
        terminal.say("", f"and {len(lines) - _SHOWN:,} more")


def _line(record: LocalTestResult, tally: LocalResults) -> str:
    variant = f" on {record.variant}" if len(tally.variants) > 1 else ""
    failed = record.attempts[Outcome.FAILED]
    line = f"{record.names.as_typed} failed {failed:,} of {plural(record.executed, 'attempt')}{variant}"
    if record.passed_on_retry:
        line += f", and passed on a retry in {plural(record.passed_on_retry, 'run')}"
    if record.failing_seed and failed < record.executed:
        line += f"; it failed with --seed {record.failing_seed}"
    return line
