"""What a person sees of a hunt: each step on standard error as it happens, then the result."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence

import click

from flakeboard.cli.terminal import Terminal
from flakeboard.domain.hunts.adapter import Step
from flakeboard.domain.hunts.recipe import ALONE
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.hunts.result import Experiment, HuntFinding, Tally
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.wording import plural
from flakeboard.runner.hunt.clock import TimeBudget

REPEAT_SECONDS = 8.0  # a result that was shown already is shown again after so long a silence
SILENCE_SECONDS = 15.0  # and after this long, so is a run that has yet to end
LONGEST_MESSAGE = 100
WRITERS_SHOWN = 10
VICTIMS_SHOWN = 20
_LABEL_WIDTH = max(len(experiment.label) for experiment in Experiment)
_COLOURS = {Outcome.PASSED: "green", Outcome.FAILED: "red"}
_SAY_THEIR_RECIPE = (Experiment.BISECTION, Experiment.CONFIRMATION, Experiment.CONTROL, Experiment.REPLAY)
_NOT_ABOUT_THE_OUTCOME = (Experiment.LEAKS, Experiment.VICTIMS)

_ADVICE = {
    HuntFinding.ALWAYS_FAILS: "It failed every time here. Decide whether the test or the code is wrong.",
    HuntFinding.FAILS_ALONE: "Look inside the test for randomness, clocks, races and live data.",
    HuntFinding.ORDER: "Make each polluter undo what it changes, and the test set up what it relies on.",
    HuntFinding.NEEDS_OTHER_TEST: "Move what the other test sets up into a fixture that both use.",
    HuntFinding.LOAD: "Replace sleeps and short time-outs with waits for a condition, which fail loudly.",
    HuntFinding.ENVIRONMENT: "Make the test set what it relies on, or the code stop relying on it.",
    HuntFinding.NOT_REPRODUCED: (
        "Hunt with a larger --budget, or on the machine where it failed. Or harden the test: make the whole"
        " class of its failure impossible, and close its case as hardened."
    ),
    HuntFinding.CANNOT_TELL: "Take that away, by a restart, a reset or a flag, and hunt again.",
}
_RUN_IT_ALONE = (
    "Hunt with --report and a command that runs only this test. If it passes so, another test fails it."
)
_FOLLOW_THE_LEAD = "Hunt again with a larger --budget to confirm the suspect, or try it yourself."


class HuntProgress:
    """A line for each new result, which reads the same in a terminal and in a log. Repeats are counted."""

    def __init__(self, clock: TimeBudget, yes: bool) -> None:
        self._terminal = Terminal(aside=True)
        self._clock = clock
        self._yes = yes
        self._doing = "collecting"
        self._said_at = 0.0
        self._results: Counter[tuple[str, Outcome | None]] = Counter()
        self._messages = {""}
        self.alone = True  # whether the runner can be made to run the test alone

    def starting(self, step: Step) -> None:
        was, self._doing = self._doing, step.experiment.label_if(alone=self.alone)
        if step.experiment in _NOT_ABOUT_THE_OUTCOME:
            if was != self._doing or self._clock.elapsed() - self._said_at >= SILENCE_SECONDS:
                self._say("checking", self._doing)
        elif step.experiment in _SAY_THEIR_RECIPE and (self.alone or step.recipe != ALONE):
            self._doing += f", {step.recipe.describe(names_shown=1)}"

    def checking(self) -> None:
        self._doing = "the command that reproduces it"
        self._say("checking", self._doing)

    def found(self, polluter: str) -> None:
        self._say("polluter", polluter, "yellow")

    def waiting(self, executed: int) -> None:
        if self._clock.elapsed() - self._said_at >= SILENCE_SECONDS:
            within = f", {plural(executed, 'test')} done" if executed > 1 else ""
            self._say("running", f"run {self._results.total() + 1:,}: {self._doing}{within}")

    def ended(self, step: Step, outcome: Outcome | None, message: str) -> None:
        if step.experiment in _NOT_ABOUT_THE_OUTCOME:
            return
        self._results[self._doing, outcome] += 1
        times = self._results[self._doing, outcome]
        if times > 1 and self._clock.elapsed() - self._said_at < REPEAT_SECONDS:
            return
        text = self._doing if times == 1 else f"{self._doing} ({times:,} times)"
        if (line := first_line(message)) not in self._messages:
            self._messages.add(line)
            text += f": {line}"
        word = "not run" if outcome is None else outcome.name.lower()
        self._say(word, text, None if outcome is None else _COLOURS.get(outcome))

    def allows(self, writers: Mapping[str, Sequence[str]]) -> bool:
        if self._yes:
            return True
        for test, places in list(writers.items())[:WRITERS_SHOWN]:
            self._terminal.warn(f"{test} wrote to {', '.join(places)}")
        if not (sys.stdin and sys.stdin.isatty()):
            return False
        with self._clock.paused():
            return click.confirm(f"Repeat {plural(len(writers), 'test')} that wrote live state?", err=True)

    def _say(self, word: str, text: str, colour: str | None = None) -> None:
        self._said_at = self._clock.elapsed()
        minutes, seconds = divmod(int(self._said_at), 60)
        self._terminal.say(word, f"{minutes}:{seconds:02}  {text}", colour)


def show_results(experiments: Mapping[Experiment, Tally], terminal: Terminal, *, alone: bool) -> None:
    click.echo(err=terminal.aside)
    terminal.say("Results", f"{'experiment':{_LABEL_WIDTH}}  failures   runs")
    for experiment, tally in experiments.items():
        terminal.say(
            "", f"{experiment.label_if(alone=alone):{_LABEL_WIDTH}}  {tally.failures:8}  {tally.runs:5}"
        )
    click.echo(err=terminal.aside)


def show_report(report: HuntReport, terminal: Terminal) -> None:
    show_results(report.experiments, terminal, alone=report.ran_alone)
    terminal.say("Finding", report.finding.value, "yellow")
    terminal.say("", report.summary)
    for leaked, polluters in report.polluters_by_leak.items():
        _say_each("Polluter", polluters, terminal)
        _say_each("Leaked", [", ".join(leaked)] * bool(leaked), terminal)
    victims = [victim.test for victim in report.victims]
    if len(victims) > VICTIMS_SHOWN:
        victims[VICTIMS_SHOWN:] = [f"and {len(victims) - VICTIMS_SHOWN:,} more, which --json lists"]
    _say_each("Also hit", victims, terminal)
    facts = {
        "Cut short": report.cut_short,
        "Needs": report.needs,
        "Failure": first_line(report.failure or ""),
    }
    for label, text in facts.items():
        if text:
            terminal.say(label, text)
    for note in report.notes:
        terminal.say("Note", note)
    has_lead = report.command and not report.recipe
    terminal.say("Next", _FOLLOW_THE_LEAD if has_lead else _advice(report))
    if report.command:
        terminal.say("Try" if has_lead else "Reproduce", report.command)


def _say_each(label: str, lines: Sequence[str], terminal: Terminal) -> None:
    for place, line in enumerate(lines):
        terminal.say("" if place else label, line)


def _advice(report: HuntReport) -> str:
    others_may_matter = not report.ran_alone and report.recipe == ALONE
    if others_may_matter and report.finding is not HuntFinding.ENVIRONMENT:
        return _RUN_IT_ALONE
    return _ADVICE[report.finding]


def first_line(message: str) -> str:
    """The line that says most: the first, or the last of a traceback that pytest has marked with `E`."""
    lines = message.strip().splitlines() or [""]
    line = lines[-1][1:].strip() if lines[-1].startswith("E ") else lines[0]
    return line if len(line) <= LONGEST_MESSAGE else line[: LONGEST_MESSAGE - 3] + "..."
