"""`flakeboard hunt`: reproduces a test's failure, and later shows that it is gone."""

import json
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import click

from flakeboard.cli.hunt_display import HuntProgress
from flakeboard.cli.hunt_modes import HuntModes, Result
from flakeboard.cli.options import destination_options, destination_words, seconds
from flakeboard.cli.terminal import Terminal, refusals
from flakeboard.client.api import Client
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hunts.adapter import OutOfTimeError
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.wording import plural
from flakeboard.probe.reporting import facts
from flakeboard.probe.reporting.config import find_destination
from flakeboard.runner.hunt.adapter import CommandError, HuntJob
from flakeboard.runner.hunt.archive import Archive, LocalStore
from flakeboard.runner.hunt.clock import TimeBudget
from flakeboard.runner.hunt.hunting import open_adapter


def _recipe(_context: click.Context, _option: click.Parameter, text: str | None) -> Recipe | None:
    if text is None:
        return None
    try:
        return Recipe.from_json(
            json.loads(text if text.lstrip().startswith("{") else Path(text).read_bytes())
        )
    except (OSError, ValueError) as error:
        raise click.BadParameter(f"Give a JSON object, or a file that holds one ({error}).") from None
    except InvalidError as error:
        raise click.BadParameter(str(error)) from None


@click.command("hunt", short_help="Reproduce a test's failure and say what causes it.")
@click.argument("test")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option(
    "--budget", metavar="TIME", default="5m", show_default=True, callback=seconds, help="When to give up."
)
@click.option(
    "--timeout", metavar="TIME", callback=seconds, help="When a test counts as hanging. [default: adapts]"
)
@click.option(
    "--report",
    "reports",
    metavar="GLOB",
    multiple=True,
    help="The JUnit files of a runner whose tests a hunt cannot choose.",
)
@click.option(
    "--verify", is_flag=True, help="Show that a fix works: replay the last hunt, and run TEST in its suite."
)
@click.option("--load", is_flag=True, help="With --verify: replay under CPU load, whatever the recipe says.")
@click.option("--replay", metavar="RECIPE", callback=_recipe, help="Repeat this recipe until the test fails.")
@click.option("--yes", "-y", is_flag=True, help="Repeat tests that write live state without asking.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, and all else to standard error."
)
@destination_options
def command(
    test: str,
    words: tuple[str, ...],
    budget: float,
    timeout: float | None,
    reports: tuple[str, ...],
    verify: bool,
    load: bool,
    replay: Recipe | None,
    yes: bool,
    as_json: bool,
    server: str | None,
    project: str | None,
) -> None:
    """Run experiments until TEST fails, and say under which conditions it does.

    TEST is a pytest node id, FILE::TITLE in JavaScript, or a name in a report. COMMAND runs the suite.

    \b
      flakeboard hunt tests/test_cart.py::test_total -- pytest -q
      flakeboard hunt tests/test_cart.py::test_total --verify -- pytest -q
      flakeboard hunt 'cart.test.js::cart > adds an item' -- npm test
    """
    if verify and replay is not None:
        raise click.UsageError("--verify finds its own recipe. Give either it or --replay.")
    if load and not verify:
        raise click.UsageError("--load goes with --verify. A hunt tries load by itself.")
    terminal, clock = Terminal(aside=as_json), TimeBudget(budget)
    named = destination_words(server, project)
    progress = HuntProgress(clock, yes)
    job = HuntJob(test, words, dict(os.environ), clock, progress, timeout, reports, named)

    def mode(modes: HuntModes) -> Result:
        return modes.verify(load=load) if verify else modes.hunt() if replay is None else modes.replay(replay)

    with refusals(), clock.ended_by_signals():
        destination = find_destination(Path.cwd(), os.environ, server, project)
        origin = facts.detect(Path.cwd(), os.environ, {}).parameters | facts.of_machine(None)
        origin |= facts.of_execution(datetime.now(UTC), None)
        archive = Archive(
            Client(destination), LocalStore(os.environ, destination.project), origin, terminal.warn
        )
        code, result = _carry_out(job, progress, archive, terminal, mode)
    if as_json:
        click.echo(json.dumps(result))
    raise SystemExit(code if clock.stopped_by is None else 128 + clock.stopped_by)


def _carry_out(
    job: HuntJob,
    progress: HuntProgress,
    archive: Archive,
    terminal: Terminal,
    mode: Callable[[HuntModes], Result],
) -> Result:
    aside = Terminal(aside=True)
    try:
        adapter = open_adapter(job)
        among = f", among {plural(len(adapter.suite.tests), 'test')}" if adapter.suite.tests else ""
        aside.say("Test", f"{adapter.suite.test}{among}, for up to {job.clock.budget:g} s")
        progress.alone = adapter.runs_alone
        return mode(HuntModes(adapter, archive, terminal))
    except CommandError as error:
        for line in error.output:
            aside.say("Output", click.unstyle(line).expandtabs())
        raise
    except OutOfTimeError:
        if job.clock.stopped_by is not None:
            raise SystemExit(128 + job.clock.stopped_by) from None
        raise InvalidError(
            "The time ran out before the command had listed its tests. Raise --budget."
        ) from None
