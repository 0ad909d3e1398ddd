"""Options that the commands which talk to a server have in common."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])
_UNITS = {"s": 1, "m": 60, "h": 3600}

server_option = click.option(
    "--server", metavar="URL", help="The server's address. [default: FLAKEBOARD_URL]"
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object on standard output."
)

Command = TypeVar("Command", bound=Callable[..., Any])

_STRICTNESSES = ("retry", "hollow", "hazard", "flaky")


def _together(*options: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def destination_options(command: _Command) -> _Command:
    """Gives the command `server` and `project`."""
    decorate: Callable[[_Command], _Command] = _together(
        server_option,
        click.option(
            "--project", metavar="NAME", help="[default: FLAKEBOARD_PROJECT, or the repository's name]"
        ),
    )
    return decorate(command)


def destination_words(server: str | None, project: str | None) -> tuple[str, ...]:
    """The options that were given, to repeat in a command that is printed."""
    return tuple(f"--{name}={value}" for name, value in (("server", server), ("project", project)) if value)


def origin_options(command: _Command) -> _Command:
    """Gives the command a keyword for each parameter of an upload, to be passed through `given`."""
    number = click.IntRange(min=1)
    triggers = click.Choice(["push", "pull_request", "merge_queue", "schedule"])
    decorate: Callable[[_Command], _Command] = _together(
        click.option("--env", type=click.Choice(["ci", "local"]), help="Where the tests ran."),
        click.option(
            "--commit", metavar="REVISION", help="What was tested: a hash, or a name that git knows."
        ),
        click.option(
            "--head-commit", metavar="HASH", help="The author's commit, if a merge of it was tested."
        ),
        click.option("--branch", metavar="NAME", help="The branch that was tested."),
        click.option("--default-branch", metavar="NAME", help="The branch that changes are merged into."),
        click.option("--dirty/--no-dirty", default=None, help="Whether the code differed from the commit."),
        click.option("--tree", metavar="HASH", help="A hash of the code as it was tested."),
        click.option("--trigger", type=triggers, help="What started the job."),
        click.option("--pull-request", type=number, metavar="N", help="The number of the pull request."),
        click.option("--ancestors", metavar="HASH,...", help="Up to 100 of the commit's, newest first."),
        click.option("--run", metavar="KEY", help="Joins the shards that give the same key into one run."),
        click.option("--run-attempt", type=number, metavar="N", help="1, or more for a re-run of the job."),
        click.option("--shard", metavar="LABEL", help="Which part of the run this is."),
        click.option("--variant", metavar="LABEL", help="The set-up tested. [default: OS and runtime]"),
        click.option("--host", metavar="NAME", help="The machine that ran the tests."),
        click.option("--url", metavar="URL", help="A link to the CI job."),
        click.option(
            "--started-at", metavar="TIME", callback=iso_time, help="When the tests started, in ISO 8601."
        ),
        click.option(
            "--strip-repeats",
            is_flag=True,
            default=None,
            help="Read a repeat counter in a test's name, as pytest-repeat adds, as the same test again.",
        ),
    )
    return decorate(command)


def given(options: Mapping[str, object]) -> dict[str, str]:
    """The options that were set, as the text of an upload's parameters."""
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in options.items()
        if value not in (None, "")
    }


def iso_time(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    """A time with no offset is local."""
    from datetime import datetime

    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.astimezone()).isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a time. Write one like 2026-03-01T14:30:00Z.") from None


def seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    number, unit = (text[:-1], _UNITS[text[-1]]) if text[-1:] in _UNITS else (text, 1)
    if not number.replace(".", "", 1).isdecimal() or not float(number):
        raise click.BadParameter(f"{text!r} is not a length of time. Write one like 90s, 10m or 1h.")
    return float(number) * unit


def _strictnesses(context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> frozenset[str]:
    names = frozenset(name.strip() for value in given for name in value.split(","))
    if unknown := sorted(names.difference(_STRICTNESSES)):
        raise click.BadParameter(f"{unknown[0]!r} is not known. Choose from {', '.join(_STRICTNESSES)}.")
    if "flaky" in names and not context.params.get("repeat_new"):
        raise click.BadParameter("flaky needs repeats to go by. Use `flakeboard run --repeat-new N`.")
    return names


comment_option = click.option(
    "--comment", is_flag=True, help="Keep one comment on the pull request, on GitHub or GitLab."
)


def gate_options(command: Command) -> Command:
    options = (
        click.option(
            "--gate", is_flag=True, help="Exit 0 if the run completed and a quarantine excuses every failure."
        ),
        click.option(
            "--fail-on",
            multiple=True,
            callback=_strictnesses,
            metavar="retry,hollow,hazard,flaky",
            help="Also fail on a pass on retry, a new hollow pass, a new hazard, or a flake that "
            "`run --repeat-new` finds. May be repeated.",
        ),
        click.option(
            "--summary",
            type=click.Path(dir_okay=False, path_type=Path),
            metavar="FILE",
            help="Write the sorted failures to this file, as Markdown.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command
