"""The options that `run` and `upload` share for deciding a job."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_STRICTNESSES = ("retry", "hollow", "hazard", "flaky")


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
