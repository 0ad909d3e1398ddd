"""The end of `run` and `upload`: have the failures judged, report them, and decide the exit code."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from flakeboard.cli.ci.summary import MarkdownSummary, append_to_step_summary
from flakeboard.cli.terminal import Terminal
from flakeboard.client.api import FINDINGS_SECONDS, GATE_SECONDS, Client
from flakeboard.client.delivery import UploadResult, UploadStatus
from flakeboard.client.gate import Blocker, Exit, Policy, RoundResult, decide
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.domain.wording import plural
from flakeboard.probe.reporting.transport import ServerError
from flakeboard.wire.pull_requests import explain
from flakeboard.wire.quarantines import Judgement
from flakeboard.wire.summaries import Entry, Section, gravest, headline, sections, with_repeats

_LABELS = {
    "new": ("New", "red"),
    "made_flaky": ("Flaky", "red"),
    "known_flaky": ("Known", "yellow"),
    "broken": ("Broken", "yellow"),
    "outage": ("Outage", "yellow"),
}
_SHOWN = 10
_SHOWN_OF_AN_OUTAGE = 3


@dataclass
class Round:
    """One execution of the tests, and what became of its uploads."""

    code: int
    blocker: Blocker | None = None
    deliveries: list[UploadResult] = field(default_factory=list)
    producers: set[str] = field(default_factory=set)
    retried: int = 0
    excused_inside: dict[int, bool] = field(default_factory=dict)

    def add(self, delivery: UploadResult, excused_inside: bool | None) -> None:
        """`excused_inside` is None unless the probe wrote the report."""
        self.deliveries.append(delivery)
        if excused_inside is not None and delivery.receipt and delivery.receipt.id is not None:
            self.excused_inside[delivery.receipt.id] = excused_inside

    def result(self, judgements: Sequence[Judgement] | None) -> RoundResult:
        producers = frozenset(self.producers)
        return RoundResult(self.code, judgements, self.blocker, producers, self.retried, self.excused_inside)

    def note(self, parsed: ParsedReports) -> None:
        if Outcome.FAILED in parsed.outcome and not parsed.probe:
            self.producers.update(parsed.producers)
        attempts = zip(parsed.test, parsed.outcome, parsed.retry, strict=True)
        self.retried += len(
            {test for test, outcome, retry in attempts if retry and outcome == Outcome.PASSED}
        )


class GateSession:
    def __init__(self, client: Client, policy: Policy, terminal: Terminal, summary_file: Path | None) -> None:
        self.policy = policy
        self.judgements: list[Judgement] = []
        self.exit = Exit(0)
        self._client = client
        self._terminal = terminal
        self._summary_file = summary_file
        self._asking = True
        self._rounds: Sequence[Round] = ()
        self._results: list[RoundResult] = []
        self._answers: dict[int, Judgement] = {}  # by upload
        self._new_flakes: Sequence[Entry] = ()
        self._repeat_notes: Sequence[str] = ()

    def excuses(self, delivery: UploadResult) -> bool:
        """Whether a waiting pytest session's failures are all excused. The answer is kept for the command."""
        if (judgement := self._ask(delivery)) is None:
            return False
        self._client.destination.deadline.restart()  # a command may run any number of sessions
        return 0 < judgement.failed == judgement.excused

    def judge(self, rounds: Sequence[Round], *, server_is_quick: bool) -> None:
        """Decides the exit code. If the server has just been slow, it is asked again only for a gate."""
        self._asking &= server_is_quick or self.policy.decides
        self._rounds = rounds
        self._results = [each.result(self._judgements(each)) for each in rounds]
        exits = [decide(result, self.policy) for result in self._results]
        for result, its_exit in zip(self._results, exits, strict=True):
            self._record(result, its_exit)
        gravest = max(range(len(exits)), key=lambda n: (exits[n].code != 0, bool(exits[n].why), -n))
        self.exit = exits[gravest]
        if len(exits) > 1 and self.exit.why:
            self.exit = replace(self.exit, why=f"Run {gravest + 1} of {len(exits)}: {self.exit.why}")
        show_sections(self._terminal, self._sections())

    def add_repeats(self, flakes: Sequence[Entry], notes: Sequence[str], *, fail: bool) -> None:
        """After `judge`: what `--repeat-new` found."""
        self._new_flakes, self._repeat_notes = flakes, notes
        if fail and flakes and not self.exit.code:
            self.exit = Exit(1, f"--fail-on found {plural(len(flakes), 'new flake')}.")

    def conclude(self, link: str | None) -> None:
        introduced = self._introduced()
        for entry in introduced[:10] if self.policy.fail_on - {"retry"} else ():
            self._terminal.say("Wrong", f"{entry.name}: {entry.message} {entry.link}", "yellow")
        if self.exit.why:
            self._terminal.say("Gate", self._ruling(), "red" if self.exit.code else "green")
        if any(d.status is UploadStatus.DRY_RUN for each in self._rounds for d in each.deliveries):
            return
        found = self._sections()
        self._write(
            MarkdownSummary(
                self._headline(),
                [*self._answer(found), *self._notes(), *self._repeat_notes, *self._problems()],
                found,
                introduced,
                link,
            )
        )

    def _judgements(self, execution: Round) -> list[Judgement] | None:
        answers = [self._ask(each) for each in execution.deliveries if self._needs_judging(each)]
        answered = [answer for answer in answers if answer]
        self.judgements += answered
        return answered if execution.deliveries and len(answered) == len(answers) else None

    def _needs_judging(self, delivery: UploadResult) -> bool:
        is_green = delivery.receipt is not None and not delivery.receipt.attempts.failed
        return not is_green or bool(self.policy.fail_on - {"retry"})

    def _ask(self, delivery: UploadResult) -> Judgement | None:
        if not delivery.receipt or (upload := delivery.receipt.id) is None:
            return None
        if self._asking and upload not in self._answers:
            seconds = GATE_SECONDS if self.policy.decides else FINDINGS_SECONDS
            try:
                self._answers[upload] = self._client.judgement(upload, False, seconds)
            except ServerError as error:
                self._asking = False
                if self.policy.decides:
                    self._terminal.warn(str(error))
        return self._answers.get(upload)

    def _record(self, result: RoundResult, its_exit: Exit) -> None:
        """Has the server record the refusals, and the excuses too if the run then passed."""
        for judgement in (result.judgements or ()) if self.policy.gate and not its_exit.overrules else ():
            counts = not its_exit.code or judgement.excused < judgement.failed
            if counts and any(each.owner and not each.passed_on_retry for each in judgement.failures):
                with contextlib.suppress(ServerError):
                    self._client.judgement(judgement.upload, True, FINDINGS_SECONDS)

    def _sections(self) -> list[Section]:
        found = sections(self.judgements, self._client.link, self.policy.gate, self.exit.overrules)
        return with_repeats(found, self._new_flakes)

    def _ruling(self) -> str:
        return f"{self.exit.why} Exit code {self._shell_code()}."

    def _headline(self) -> str:
        receipts = [d.receipt for each in self._rounds for d in each.deliveries if d.receipt]
        if not receipts:
            return "no report"
        if not self._new_flakes and not any(receipt.attempts.failed for receipt in receipts):
            return f"no failure in {plural(max(receipt.tests for receipt in receipts), 'test')}"
        if any(result.judgements is None for result in self._results):
            return plural(sum(receipt.attempts.failed for receipt in receipts), "failed attempt")
        return headline(self._sections())

    def _answer(self, found: Sequence[Section]) -> list[str]:
        """As on a pull request's page. A run that is incomplete or unjudged clears no change."""
        failures = gravest(self.judgements)
        cause, answer = explain(failures, found)
        is_whole = not any(each.blocker or each.judgements is None for each in self._results)
        is_whole &= not any(each.tests_never_reached for each in self.judgements)
        on_a_change = any(failure.on_this_change for failure in failures)
        return [answer] if on_a_change and (is_whole or cause == "this_change") else []

    def _notes(self) -> list[str]:
        if self.exit.why:
            return [self._ruling()]
        blocker = next((each.blocker for each in self._rounds if each.code and each.blocker), None)
        notes = [f"The run may be incomplete: {blocker.why}."] if blocker else []
        if any(
            r.judgements is None and e.deliveries for r, e in zip(self._results, self._rounds, strict=True)
        ):
            notes.append("The server did not judge the run, so its failures are not sorted.")
        return [*notes, f"Exit code {self._shell_code()}."] if self.exit.code else notes

    def _problems(self) -> list[str]:
        """Upload problems, repeated in the summary because its readers may never open the log."""
        return list(dict.fromkeys(d.problem for each in self._rounds for d in each.deliveries if d.problem))

    def _shell_code(self) -> int:
        return self.exit.code if self.exit.code >= 0 else 128 - self.exit.code

    def _introduced(self) -> list[Entry]:
        found = (finding for judgement in self.judgements for finding in judgement.introduced)
        entries = (
            Entry(
                name=TestName("", finding.classname, finding.name).as_typed,
                message=finding.summary,
                facts=finding.kind.replace("_", " "),
                ruling="",
                link_text="history",
                link=self._client.link(finding.page),
            )
            for finding in found
        )
        return list(dict.fromkeys(entries))

    def _write(self, summary: MarkdownSummary) -> None:
        """A summary that cannot be written never changes the exit code."""
        step = os.environ.get("GITHUB_STEP_SUMMARY")
        try:
            if step and not append_to_step_summary(Path(step), summary):
                self._terminal.warn("The step's summary is full, so nothing was added to it.")
        except OSError as error:
            self._terminal.warn(f"The step's summary, {step}, cannot be written: {error.strerror}.")
        path = self._summary_file
        try:
            if path and not (step and Path(step).resolve() == path.resolve()):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(summary.markdown(), encoding="utf-8")
        except OSError as error:
            self._terminal.warn(f"The summary, {path}, cannot be written: {error.strerror}.")


def show_sections(terminal: Terminal, found: Sequence[Section]) -> None:
    for section in found:
        label, colour = _LABELS[section.group]
        what = "" if section.group in ("new", "outage") else f", {section.heading.lower()}"
        terminal.say(label, f"{plural(section.total, 'failure')}{what}. {section.note}".strip(), colour)
        shown = section.entries[: _SHOWN_OF_AN_OUTAGE if section.group == "outage" else _SHOWN]
        for entry in shown:
            terminal.say("", f"{entry.name}: {entry.facts}" if entry.facts else entry.name)
            terminal.say("", f"  {entry.message}")
            terminal.say("", f"  {entry.ruling} {entry.link}" if entry.ruling else f"  {entry.link}")
        if section.total > len(shown):
            terminal.say("", f"and {section.total - len(shown):,} more")
