"""`flakeboard run`."""

from pathlib import Path

import click

from flakeboard.cli._gate_options import gate_options
from flakeboard.cli._options import destination_options, given, origin_options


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
    help="The JUnit files that the command writes. Not needed for pytest. May be repeated.",
)
@click.option(
    "--repeat", type=click.IntRange(min=1), default=1, metavar="N", help="Run N times, each afresh."
)
@click.option("--shuffle", is_flag=True, help="Run pytest's tests in a random order, and record its seed.")
@click.option("--seed", metavar="SEED", help="Shuffle into the order that this seed gave before.")
@click.option("--no-probe", is_flag=True, help="Record outcomes only, and not what the tests do.")
@click.option("--dry-run", is_flag=True, help="Run the tests, but store and spool nothing.")
@click.option("--strict", is_flag=True, help="Fail a green run whose result the server has not stored.")
@gate_options
@destination_options
@origin_options
def command(
    arguments: tuple[str, ...],
    reports: tuple[str, ...],
    repeat: int,
    shuffle: bool,
    seed: str | None,
    no_probe: bool,
    dry_run: bool,
    strict: bool,
    gate: bool,
    fail_on: frozenset[str],
    summary: Path | None,
    server: str | None,
    project: str | None,
    **origin: object,
) -> None:
    """Run a test command, upload its result, and exit with its code.

    \b
        flakeboard run -- pytest
        flakeboard run --gate -- pytest
        flakeboard run --repeat 20 --shuffle -- pytest tests/api
        flakeboard run --report 'target/surefire-reports/*.xml' -- mvn test

    For pytest, a probe also records what each test did. With no server, the findings are still printed, and
    the upload is kept and sent next time.
    """
    import os

    from flakeboard.cli._running import Running
    from flakeboard.cli._terminal import refusals
    from flakeboard.client.gate import Policy
    from flakeboard.probe.reporting.config import find_destination
    from flakeboard.runner.execution import Plan
    from flakeboard.runner.series import seeds
    from flakeboard.runner.signals import exit_like

    plan = Plan(
        arguments,
        reports,
        observe=not no_probe,
        strip_repeats=bool(origin["strip_repeats"]),
        gate=gate,
        repeated=repeat > 1,
    )
    with refusals():
        destination = find_destination(Path.cwd(), os.environ, server, project)
        running = Running(plan, destination, given(origin), repeat, dry_run, Policy(gate, fail_on), summary)
        code = running.run(seeds(shuffle, seed))
    exit_like(code or int(strict and not running.all_stored))
