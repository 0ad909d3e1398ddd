"""`flakeboard run`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from flakeboard.cli.options import (
    comment_option,
    destination_options,
    destination_words,
    gate_options,
    given,
    origin_options,
    seconds,
)

_TYPED = click.core.ParameterSource.COMMANDLINE


@click.command(
    "run",
    short_help="Run the tests and upload the result.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("arguments", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="GLOB",
    help="The JUnit files that the command writes. Only for a runner that has no probe. May be repeated.",
)
@click.option(
    "--repeat", type=click.IntRange(min=1), default=1, metavar="N", help="Run N times, each afresh."
)
@click.option(
    "--repeat-new",
    is_eager=True,  # --fail-on looks at it
    type=click.IntRange(min=1),
    metavar="N",
    help="Then repeat N times the tests that are new, or in a file that the change touches.",
)
@click.option(
    "--repeat-budget",
    metavar="TIME",
    default="5m",
    show_default=True,
    callback=seconds,
    help="For --repeat-new.",
)
@click.option("--shuffle", is_flag=True, help="Run the tests in a random order, and record its seed.")
@click.option("--seed", metavar="SEED", help="Shuffle into the order that this seed gave before.")
@click.option("--no-probe", is_flag=True, help="Record outcomes only, and not what the tests do.")
@click.option("--dry-run", is_flag=True, help="Run the tests, but store and spool nothing.")
@click.option("--strict", is_flag=True, help="Fail a green run whose result the server has not stored.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, and all else to standard error."
)
@gate_options
@comment_option
@destination_options
@origin_options
def command(
    arguments: tuple[str, ...],
    reports: tuple[str, ...],
    repeat: int,
    repeat_new: int | None,
    repeat_budget: float,
    shuffle: bool,
    seed: str | None,
    no_probe: bool,
    dry_run: bool,
    strict: bool,
    as_json: bool,
    gate: bool,
    fail_on: frozenset[str],
    comment: bool,
    summary: Path | None,
    server: str | None,
    project: str | None,
    **origin: object,
) -> None:
    """Run a test command, upload its result, and exit with its code.

    \b
        flakeboard run -- pytest
        flakeboard run --gate -- npm test
        flakeboard run --repeat-new 10 --fail-on flaky -- pytest
        flakeboard run --repeat 20 --shuffle -- pytest tests/api
        flakeboard run --report 'target/surefire-reports/*.xml' -- mvn test

    For pytest, node:test, Jest, Vitest and Playwright, a probe writes the report and records what each test
    did. With no server, the findings are still printed, and the upload is kept and sent next time.
    """
    if repeat_new and repeat > 1:
        raise click.UsageError("--repeat repeats every test already. Give either it or --repeat-new.")

    import json
    import os
    from contextlib import nullcontext

    from flakeboard.cli.ci.repeating import RepeatOptions
    from flakeboard.cli.ci.running import RunSession
    from flakeboard.cli.terminal import refusals
    from flakeboard.client.gate import Policy
    from flakeboard.probe.reporting.config import find_destination
    from flakeboard.runner.execution import ExecutionPlan
    from flakeboard.runner.series import seeds
    from flakeboard.runner.signals import exit_like

    with refusals():
        _report_in_background(arguments)
    plan = ExecutionPlan(
        arguments,
        reports,
        observe=not no_probe,
        strip_repeats=bool(origin["strip_repeats"]),
        gate=gate,
        repeated=repeat > 1,
    )
    policy, repeats = Policy(gate, fail_on - {"flaky"}), None
    if repeat_new:
        repeats = RepeatOptions(
            repeat_new, repeat_budget, "flaky" in fail_on, destination_words(server, project)
        )
    with refusals(), _output_aside() if as_json else nullcontext():
        destination = find_destination(Path.cwd(), os.environ, server, project)
        running = RunSession(plan, destination, given(origin), repeat, dry_run, policy, summary, repeats)
        code = running.run(seeds(shuffle, seed))
    if comment and code >= 0:  # a cancelled job has no time for it
        running.keep_comment()
    code = code or int(strict and not running.all_stored)
    if as_json:
        click.echo(json.dumps(running.as_json() | {"exit_code": code if code >= 0 else 128 - code}, indent=2))
    exit_like(code)


def _report_in_background(arguments: tuple[str, ...]) -> None:
    """With no options, in a package.json script, `run` reports in the background like the pytest plugin."""
    import os

    from flakeboard.probe.reporting.ci import is_on
    from flakeboard.probe.reporting.config import SWITCH, find_table
    from flakeboard.runner.process import NotStartedError, Process
    from flakeboard.runner.signals import exit_like, relaying

    context = click.get_current_context()
    typed = [name for name in context.params if context.get_parameter_source(name) is _TYPED]
    if typed != ["arguments"] or os.environ.get("npm_lifecycle_event", "npx") == "npx":  # noqa: SIM112
        return
    words = [*arguments, *os.environ.get("NODE_OPTIONS", "").split()]
    is_debugged = "VSCODE_INSPECTOR_OPTIONS" in os.environ or any(w.startswith("--inspect") for w in words)
    is_wanted = is_on(os.environ.get(SWITCH) or "1") and (find_table(Path.cwd()) or {}).get("automatic", True)
    if is_debugged or not is_wanted:
        with suppress(NotStartedError), relaying() as relay:  # the normal path then reports the error
            relay.follow(process := Process(arguments, os.environ))
            exit_like(process.wait(None) or 0)


@contextmanager
def _output_aside() -> Iterator[None]:
    """The command inherits our standard error for its output."""
    import os

    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
