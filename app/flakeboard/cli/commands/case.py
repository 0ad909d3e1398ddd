"""`flakeboard case`."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from flakeboard.cli import triage
from flakeboard.cli.database import print_table
from flakeboard.cli.triage import TriageSession, terminal, triage_command
from flakeboard.client import next_step
from flakeboard.client.triage import Json, names_of
from flakeboard.domain.cases.case import Resolution, Stage
from flakeboard.domain.cases.fields import FIELDS
from flakeboard.domain.findings import Cause
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.probe.reporting import git

_STAGES = [stage.value for stage in Stage]
_OPEN = [stage.value for stage in Stage if stage is not Stage.CLOSED]
_TESTS_SHOWN = 10
_NUMBER = click.IntRange(1, MAX_NUMBER)
_HELP = {
    "fix_commit": "A hash, a name that git knows such as HEAD, a number such as #12, or a link",
    "failing_run": "A run in which it failed, in place of --reproduction",
    "fix_pull_request": "The pull request with the fix, in place of --fix-commit",
}

case_argument = click.argument("number", metavar="N", type=_NUMBER)


@click.group("case")
def command() -> None:
    """List, show and change a server's cases."""


@command.command("list")
@click.argument("words", nargs=-1)
@click.option(
    "--stage", "stages", multiple=True, type=click.Choice(_STAGES), help="[default: every open stage]"
)
@click.option("--assignee", metavar="NAME")
@click.option("--owner", metavar="NAME", help="As in CODEOWNERS.")
@click.option("--limit", type=click.IntRange(min=1), default=50, show_default=True, metavar="N")
@triage_command
def list_(
    session: TriageSession,
    words: tuple[str, ...],
    stages: tuple[str, ...],
    assignee: str | None,
    owner: str | None,
    limit: int,
) -> None:
    """List cases, the costliest first. WORDS must all be in a case's names or diagnosis.

    A flake's RATE is its chance of failing, in which recent runs weigh most.
    """
    wanted = {"q": " ".join(words), "assignee": assignee, "owner": owner, "sort": "impact"}
    query = {name: value for name, value in wanted.items() if value} | {"stage": stages or _OPEN}
    found = session.server.items("/cases", query, limit + 1)
    cases, more = found[:limit], len(found) > limit

    def show() -> None:
        if not cases:
            click.echo("No case matches." if words or stages or assignee or owner else "No case is open.")
            return
        headings = ("CASE", "STAGE", "KIND", "RATE", "RED RUNS", "RETRIES", "ASSIGNEE", "NAME")
        print_table(headings, [_row(case) for case in cases])
        if more:
            click.echo("There are more. Raise --limit.")

    session.answer({"items": cases, "more": more}, show)


def _row(case: Json) -> tuple[object, ...]:
    share, impact = case["share"], case["impact"]
    rate = case.get("recent_rate") or (share and share["runs"] and share["count"] / share["runs"])
    others = len({test["id"] for test in case["tests"]}) - 1
    return (
        case["id"],
        triage.stage_of(case),
        case["kind"],
        triage.percent(rate) if rate and not case["verified"] else "-",
        impact["red_runs"],
        impact["retries"],
        case["assignee"] or "-",
        f"{case['name']} ({others + 1:,} tests)" if others else case["name"],
    )


@command.command("show")
@case_argument
@triage_command
def show_(session: TriageSession, number: int) -> None:
    """Show a case: its evidence, its timeline and the next command."""
    case = session.server.send("GET", f"/cases/{number}")
    failure = session.server.latest_failure(case["tests"][0]["id"])
    events = session.server.items(f"/cases/{number}/events")

    def details() -> None:
        _show_evidence(case)
        triage.show_failure(failure)
        triage.say_lines("Timeline", map(_event, events))

    _answer(session, case, details, latest_failure=failure, events=events)


def _show_evidence(case: Json) -> None:
    tests = list(dict.fromkeys(names_of(test).as_typed for test in case["tests"]))
    more = [f"and {len(tests) - _TESTS_SHOWN:,} more"] if len(tests) > _TESTS_SHOWN else []
    triage.say_lines("Tests", tests[:_TESTS_SHOWN] + more)
    triage.say_lines("Finding", [case["headline"]])
    triage.say_lines("Clue", [case["clue"] or ""])
    triage.say_lines("Owners", [", ".join(case["owners"])])
    for hunt in case["hunts"]:
        triage.say_lines("Hunt", [hunt["summary"], hunt["command"]])
    triage.say_lines("Evidence", (f"{about.label}: {case[n]}" for n, about in FIELDS.items() if case.get(n)))
    for each in case["refuted"]:
        triage.say_lines("Refuted", [each["hypothesis"], each["why"]], "yellow")


def _event(event: Json) -> str:
    actor = f"{event['actor']}: " if event["actor"] else ""
    return f"{triage.moment(event['at'])}  {actor}{event['text']}".replace("\n", "\n  ")


def _field_options(function: Callable[..., None]) -> Callable[..., None]:
    kinds = {"number": ("N", _NUMBER), "choice": (None, click.Choice([cause.value for cause in Cause]))}
    for name, about in reversed(FIELDS.items()):
        metavar, kind = kinds.get(about.kind, ("TEXT", click.STRING))
        text = _HELP.get(name) or about.prompt or about.label
        option = click.option(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=f"{text}.")
        function = option(function)
    return function


@command.command("set")
@case_argument
@click.option("--stage", type=click.Choice(_STAGES), help="Refused unless the evidence for it is there.")
@click.option("--resolution", type=click.Choice([each.value for each in Resolution]), help="Closes the case.")
@_field_options
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice([name.replace("_", "-") for name in FIELDS]),
    metavar="FIELD",
    help="Empty a field, named like its option. May be repeated.",
)
@click.option("--version", type=_NUMBER, metavar="N", help="Refuse if the case has changed since this one.")
@triage_command
def set_(
    session: TriageSession, number: int, clear: tuple[str, ...], version: int | None, **fields: Any
) -> None:
    """Set a case's fields, and move it. What is not given stays as it is."""
    changes = {name: value for name, value in fields.items() if value is not None}
    for name in (each.replace("-", "_") for each in clear):
        if changes.setdefault(name, None) is not None:
            raise click.UsageError(f"{name} is both set and cleared. Choose one.")
    if not changes:
        raise click.UsageError("Give --stage, or a field to set.")
    if revision := changes.get("fix_commit"):
        changes["fix_commit"] = git.resolve(Path.cwd(), revision) or revision
    _answer(session, session.server.send("PATCH", f"/cases/{number}", changes | {"version": version}))


@command.command("comment")
@case_argument
@click.argument("text")
@triage_command
def comment(session: TriageSession, number: int, text: str) -> None:
    """Add a comment in Markdown. With - for TEXT, it is read from standard input."""
    if text == "-":
        text = sys.stdin.buffer.read().decode(errors="replace")
    case = session.server.send("POST", f"/cases/{number}/comments", {"text": text})
    _answer(session, case, lambda: terminal.say("Comment", "added", "green"))


def _answer(
    session: TriageSession, case: Json, details: Callable[[], None] | None = None, **more: object
) -> None:
    step, link = next_step.for_case(case, session.destination), session.server.link(f"/cases/{case['id']}")

    def show() -> None:
        terminal.say("Case", f"{case['id']}: {case['name']}")
        terminal.say("Stage", f"{triage.stage_of(case)} (version {case['version']})")
        if details:
            details()
        triage.show_progress(case)
        triage.show_next(step, link)

    session.answer(case | more | {"next": asdict(step), "link": link}, show)
