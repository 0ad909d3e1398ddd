"""`flakeboard upload`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from flakeboard.cli.options import comment_option, destination_options, gate_options, given, origin_options

if TYPE_CHECKING:
    from flakeboard.cli.ci.gating import Round
    from flakeboard.cli.ci.uploads import UploadReporter
    from flakeboard.cli.terminal import Terminal
    from flakeboard.client.reports import Report


def _as_exit_code(_context: click.Context, _option: click.Parameter, code: int | None) -> int | None:
    """Keeps a failing code failing: a shell would read 256 as 0. A negative code names a signal."""
    if code and code < 0:
        code = 128 - code
    return 1 if code and code % 256 == 0 else code


@click.command("upload", short_help="Send JUnit reports to the server.")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--each", is_flag=True, help="Import past runs: each file or folder is a run of its own.")
@click.option("--dry-run", is_flag=True, help="Show what would be sent and how it reads, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")
@click.option("--strict", is_flag=True, help="Fail unless the server has stored every report.")
@click.option("--spooled", is_flag=True, help="Send everything that waits in the spool. Takes no PATH.")
@click.option(
    "--exit-code",
    type=int,
    callback=_as_exit_code,
    metavar="N",
    help="The test command's code, to exit with unless --gate excuses it.",
)
@gate_options
@comment_option
@destination_options
@origin_options
def command(
    paths: tuple[str, ...],
    each: bool,
    dry_run: bool,
    as_json: bool,
    strict: bool,
    spooled: bool,
    exit_code: int | None,
    gate: bool,
    fail_on: frozenset[str],
    comment: bool,
    summary: Path | None,
    server: str | None,
    project: str | None,
    **origin: object,
) -> None:
    """Send JUnit reports to the server, as one run. A PATH is a file, an archive, a folder or a glob.

    What is not given is detected from the CI system and from git. If the server cannot be reached, the
    upload is kept and sent next time, and the command still succeeds.
    """
    _check_what_to_send(paths, spooled, dry_run)
    if each and origin["run"]:
        raise click.UsageError("--run joins reports into one run and --each keeps them apart. Give only one.")
    if (each or spooled) and (gate or fail_on or comment or summary or exit_code is not None):
        raise click.UsageError(
            "--gate, --exit-code, --fail-on, --comment and --summary are about one run: "
            "give no --each or --spooled."
        )
    if gate and exit_code is None:
        raise click.UsageError(
            "--gate needs the test command's code, since no report shows a crash: add --exit-code N."
        )

    import json
    import os
    from dataclasses import asdict

    from flakeboard.cli.ci.gating import GateSession, Round
    from flakeboard.cli.ci.uploads import UploadReporter
    from flakeboard.cli.terminal import Terminal, refusals
    from flakeboard.client.api import Client
    from flakeboard.client.delivery import UploadSender
    from flakeboard.client.gate import Policy
    from flakeboard.probe.reporting.config import find_destination

    tested = Round(exit_code or 0)
    terminal, policy = Terminal(aside=as_json), Policy(gate, fail_on)
    try:
        with refusals():
            destination = find_destination(Path.cwd(), os.environ, server, project)
            uploads = UploadReporter(UploadSender(destination, dry_run), terminal)
            if spooled:
                uploads.flush_all()
            else:
                reports = _send(uploads, paths, each, _followed(comment, terminal) | given(origin))
                tested.deliveries = uploads.deliveries
                if policy.decides and all(delivery.receipt for delivery in uploads.deliveries):
                    _read(tested, reports, bool(origin["strip_repeats"]))
    except click.ClickException as refusal:
        refusal.show()
        raise SystemExit(tested.code or 1) from None
    uploads.fetch_findings()
    gating = GateSession(Client(destination), policy, terminal, summary)
    if is_one_run := not (each or spooled):
        gating.judge([tested], server_is_quick=uploads.server_is_quick)
    uploads.conclude()
    if is_one_run:
        gating.conclude(uploads.link())
    if comment:
        uploads.keep_comment()
    unstored = any(d.needs_mending or (strict and d.problem) for d in uploads.deliveries)
    code = gating.exit.code or int(unstored or bool(spooled and uploads.waiting))
    if as_json:
        judged = {"judgement": next(map(asdict, gating.judgements), None), "exit_code": code}
        click.echo(json.dumps(uploads.as_json() | judged, indent=2))
    raise SystemExit(code)


def _check_what_to_send(paths: tuple[str, ...], spooled: bool, dry_run: bool) -> None:
    if spooled and (paths or dry_run):
        raise click.UsageError("--spooled sends what is already in the spool: give no PATH and no --dry-run.")
    if not paths and not spooled:
        raise click.UsageError("Give the reports to upload, as in: flakeboard upload junit.xml")


def _followed(comment: bool, terminal: "Terminal") -> dict[str, str]:
    if not comment:
        return {}
    from flakeboard.cli.ci.comment import followed_pull_request

    return followed_pull_request(terminal)


def _read(tested: "Round", reports: "list[Report]", strip_repeats: bool) -> None:
    import os

    from flakeboard.client.gate import Blocker
    from flakeboard.client.reports import can_be_read_again, read_here
    from flakeboard.domain.hazards.observations import parse_run_record
    from flakeboard.runner import blockers

    if not can_be_read_again(reports):
        tested.blocker = Blocker(
            "a report from a pipe cannot be checked for what it leaves out. Write it to a file"
        )
        return
    parsed = read_here(reports, strip_repeats)
    tested.note(parsed)
    why = (
        blockers.of_age(reports, Path.cwd())
        or blockers.of_sessions([parse_run_record(parsed.probe)] if parsed.probe else [])
        or blockers.of_report(parsed, os.environ, Path.cwd())
        or blockers.of_settings(parsed.producers, Path.cwd())
    )
    tested.blocker = Blocker(why) if why else None


def _send(
    uploads: "UploadReporter", paths: tuple[str, ...], each: bool, options: dict[str, str]
) -> "list[Report]":
    """Returns the reports of the first run."""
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
    return next(iter(runs.values()))
