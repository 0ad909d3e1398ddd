"""What `why`, `case` and `quarantine` share: their options, their refusals and their output."""

import functools
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from flakeboard.cli.options import destination_options, destination_words, json_option
from flakeboard.cli.terminal import Terminal, refusals
from flakeboard.client.api import Client
from flakeboard.client.next_step import NextStep
from flakeboard.client.triage import AmbiguousTestError, Json, Triage, names_of
from flakeboard.domain.wording import plural
from flakeboard.probe.reporting.config import find_destination
from flakeboard.probe.reporting.transport import ServerError

_FAILURE_LINES = 12

terminal = Terminal()


@dataclass(frozen=True)
class TriageSession:
    server: Triage
    destination: tuple[str, ...]  # the options to repeat in a printed command
    as_json: bool

    def answer(self, value: object, show: Callable[[], None]) -> None:
        if self.as_json:
            click.echo(json.dumps(value, indent=2))
        else:
            show()


def triage_command(function: Callable[..., None]) -> Callable[..., None]:
    """Adds --json, --server and --project, and passes a `TriageSession` first."""

    @json_option
    @destination_options
    @functools.wraps(function)
    def command(as_json: bool, server: str | None, project: str | None, **arguments: Any) -> None:
        with refusals(ServerError):
            client = Client(find_destination(Path.cwd(), os.environ, server, project))
            try:
                function(
                    TriageSession(Triage(client), destination_words(server, project), as_json), **arguments
                )
            except AmbiguousTestError as error:
                aside = Terminal(aside=True)
                for test in error.candidates:
                    aside.say(f"id {test['id']}", f"{names_of(test).as_typed} ({test['verdict']})")
                if error.more:
                    aside.say("", "and more")
                raise

    return command


def say_lines(label: str, lines: Iterable[str], colour: str | None = None) -> None:
    for number, line in enumerate(line for text in lines for line in text.splitlines()):
        terminal.say("" if number else label, line.expandtabs(), colour)


def percent(share: float) -> str:
    return f"{share:.{0 if share >= 0.1 or not share else 1}%}"


def moment(text: str) -> str:
    """The API's times are in UTC."""
    return f"{text[:16].replace('T', ' ')} UTC"


def stage_of(case: Json) -> str:
    how = "verified" if case["verified"] else case["resolution"]
    return f"{case['stage']}, {how}" if how else str(case["stage"])


def show_failure(failure: Json | None) -> None:
    """The end of a long traceback, where most runners put the error."""
    if failure is None:
        return
    message = (failure["message"] or failure["signature_text"]).splitlines()[:_FAILURE_LINES]
    text = [line for line in failure["text"].splitlines() if line.strip() and line not in message]
    cut = [f"({plural(len(text) - _FAILURE_LINES, 'line')} left out)"] if len(text) > _FAILURE_LINES else []
    say_lines("Failure", [*message, *(f"  {line}" for line in cut + text[-_FAILURE_LINES:])], "red")


def show_progress(case: Json) -> None:
    if proof := case["verification"]:
        terminal.say("Proof", proof["note"])


def show_next(step: NextStep, link: str) -> None:
    terminal.say("Link", link)
    terminal.say("Next", step.advice, "cyan")
    if step.command:
        terminal.say("", step.command)
