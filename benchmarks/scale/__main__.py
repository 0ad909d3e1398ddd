"""Measures a real server on simulated projects, and prints each figure beside its target. Needs Linux."""

import os
import platform
import signal
import sqlite3
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.scale import table
from benchmarks.scale.histories import Histories, new_site
from benchmarks.scale.scenarios import SCENARIOS
from tests.support.databases import running_postgres

DATABASES = {"sqlite": "SQLite", "postgres": "Postgres"}


@click.command(help=__doc__)
@click.option("--scenario", "scenarios", type=click.Choice(SCENARIOS), multiple=True)
@click.option("--database", "databases", type=click.Choice(DATABASES), multiple=True)
@click.option(
    "--scale",
    type=click.FloatRange(0, 1, min_open=True),
    default=1,
    help="Shrink the numbers of tests and runs by this factor, to try the benchmark itself.",
)
def main(scenarios: Sequence[str], databases: Sequence[str], scale: float) -> None:
    for name in [name for name in os.environ if name.startswith("FLAKEBOARD_")]:
        del os.environ[name]  # the servers run with the default settings
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    click.echo(
        f"Simulated data{f', shrunk to {scale:g} of the sizes named' if scale < 1 else ''}. "
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}. Load average at the start: {os.getloadavg()[0]:.1f}.\n"
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="flakeboard-bench-")))
        histories = stack.enter_context(closing(Histories(folder, scale)))
        servers = {
            DATABASES[kind]: stack.enter_context(running_postgres(fsync="on")) if kind == "postgres" else None
            for kind in databases or DATABASES
        }
        click.echo(table.heading(list(servers)))
        for name in scenarios or SCENARIOS:
            began, scenario = time.monotonic(), SCENARIOS[name]
            columns = [list(scenario(histories, partial(new_site, each))) for each in servers.values()]
            click.echo(table.section(f"`{name}`: {scenario.__doc__}", columns))
            click.echo(f"{name} took {time.monotonic() - began:.0f} s.", err=True)


if __name__ == "__main__":
    main()
