"""`flakeboard upload`."""

from typing import TYPE_CHECKING

import click

from flakeboard.cli._options import destination_options, given, origin_options

if TYPE_CHECKING:
    from flakeboard.cli._uploads import Uploads


@click.command("upload", short_help="Send JUnit reports to the server.")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--each", is_flag=True, help="Import past runs: each file or folder is a run of its own.")
@click.option("--dry-run", is_flag=True, help="Show what would be sent and how it reads, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")
@click.option("--strict", is_flag=True, help="Fail unless the server has stored every report.")
@click.option("--spooled", is_flag=True, help="Send everything that waits in the spool. Takes no PATH.")
@destination_options
@origin_options
def command(
    paths: tuple[str, ...],
    each: bool,
    dry_run: bool,
    as_json: bool,
    strict: bool,
    spooled: bool,
    server: str | None,
    project: str | None,
    **origin: object,
) -> None:
    """Send JUnit reports to the server, as one run. A PATH is a file, an archive, a folder or a glob.

    What is not given is detected from the CI system and from git. If the server cannot be reached, the
    upload is kept and sent next time, and the command still succeeds.
    """
    if spooled and (paths or dry_run):
        raise click.UsageError("--spooled sends what is already in the spool: give no PATH and no --dry-run.")
    if not paths and not spooled:
        raise click.UsageError("Give the reports to upload, as in: flakeboard upload junit.xml")
    if each and origin["run"]:
        raise click.UsageError("--run joins reports into one run and --each keeps them apart. Give only one.")

    import json
    import os
    from pathlib import Path

    from flakeboard.cli._terminal import Terminal, refusals
    from flakeboard.cli._uploads import Uploads
    from flakeboard.client.delivery import Courier
    from flakeboard.probe.reporting.config import find_destination

    with refusals():
        destination = find_destination(Path.cwd(), os.environ, server, project)
        uploads = Uploads(Courier(destination, dry_run), Terminal(aside=as_json))
        if spooled:
            uploads.flush_all()
        else:
            _send(uploads, paths, each, given(origin))
    uploads.fetch_findings()
    uploads.conclude()
    if as_json:
        click.echo(json.dumps(uploads.as_json(), indent=2))
    if any(d.needs_mending or (strict and d.problem) for d in uploads.deliveries) or (
        spooled and uploads.waiting
    ):
        raise SystemExit(1)


def _send(uploads: "Uploads", paths: tuple[str, ...], each: bool, options: dict[str, str]) -> None:
    from flakeboard.client import origins
    from flakeboard.client.reports import find_runs
    from flakeboard.domain.parameters import parse_origin

    runs = find_runs(paths, each)
    facts = origins.of_past_runs(options) if each else origins.of_reports(next(iter(runs.values())), options)
    parse_origin(facts.parameters)  # or the spool might keep what the server will refuse
    uploads.announce(facts, facts.parameters)
    uploads.flush()  # first, because reports with no date are ordered by arrival
    for number, (label, reports) in enumerate(runs.items(), start=1):
        uploads.deliver(f"[{number}/{len(runs)}] {label}" if each else label, reports, facts.parameters)
