"""Runs `flakeboard import`, and prints its progress."""

import os
import signal
import time
from collections import Counter
from functools import cache
from pathlib import Path

import click

from flakeboard.cli.terminal import Terminal, harmless, refusals
from flakeboard.client.answers import parse_answer
from flakeboard.client.api import Client
from flakeboard.client.code_hosts.api import CodeHostError
from flakeboard.client.code_hosts.base import PastRun
from flakeboard.client.code_hosts.github import GitHub
from flakeboard.client.code_hosts.gitlab import GitLab
from flakeboard.client.import_progress import ImportProgress
from flakeboard.client.importing import ArtifactOutcome, Importer, RunSelection
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.names import TestName
from flakeboard.domain.parameters import parse_origin
from flakeboard.domain.wording import duration, plural
from flakeboard.probe.reporting.config import find_destination, state_folder
from flakeboard.probe.reporting.transport import ServerError
from flakeboard.wire.uploads import CostliestFlakes

_AGAIN = "Run the command again to carry on."
_NO_FLAKES = "none so far. If failed jobs keep no artifact, their failures are not in this history"
_REFUSALS_IN_A_ROW = 5  # then it is the token or the service, and not an artifact


def import_history(
    service: type[GitHub | GitLab],
    repository: str,
    api_url: str | None,
    days: int,
    patterns: tuple[str, ...],
    max_size: int,
    variant: str | None,
    server: str | None,
    project: str | None,
) -> None:
    terminal = Terminal()

    def pause(seconds: float, why: str) -> None:
        terminal.say("Waiting", f"{why} Trying again in {seconds:,.0f} s.", "yellow")
        time.sleep(seconds)

    with refusals(ServerError):
        host = service(repository, os.environ, api_url)
        host.api.pause = pause
        if service is GitHub and not host.api.credentials:
            raise InvalidError("GitHub gives out artifacts only for a token. Set GITHUB_TOKEN.")
        parse_origin({"env": "ci", "variant": variant})
        client = Client(find_destination(Path.cwd(), os.environ, server, project))
        destination = client.destination
        terminal.say("Project", f"{destination.project} at {destination.url}")
        terminal.say("From", f"{repository} at {host.api.url}")
        identity = destination.url, destination.project, host.api.url, host.path, patterns, max_size
        progress = ImportProgress(state_folder(os.environ), identity)
        selection = RunSelection(days, patterns, max_size * 1_000_000, variant)
        importer = Importer(host, client, selection, progress, warn=cache(terminal.warn))
        try:
            to_do = importer.find_runs(lambda found: terminal.say("Listing", f"{found:,} runs so far"))
            earlier = len(importer.runs) - len(to_do)
            done = f", {earlier:,} of them done before" if earlier else ""
            terminal.say("Found", f"{plural(len(importer.runs), 'run')}{done}")
            outcomes = _import_runs(importer, to_do, terminal)
        except CodeHostError as error:
            remedy = host.to_read if error.status in (401, 403, 404) else _AGAIN
            raise click.ClickException(harmless(f"{error} {remedy}")) from error
        except KeyboardInterrupt:
            terminal.warn(f"Interrupted. {_AGAIN}")
            raise SystemExit(128 + signal.SIGINT) from None
    terminal.say(
        "Artifacts", _counts(outcomes) or "none new", "green" if outcomes[ArtifactOutcome.STORED] else None
    )
    if progress.legs:
        terminal.say("Variants", f"these run the same tests: {', '.join(sorted(progress.legs))}")
    if not (earlier or outcomes[ArtifactOutcome.STORED] or outcomes[ArtifactOutcome.KNOWN]):
        terminal.warn("No report was found. Only runs that kept their JUnit XML as an artifact have one.")
    _show_flakes(client, terminal)
    if outcomes[ArtifactOutcome.UNAVAILABLE]:
        raise click.ClickException(f"Some artifacts were not fetched. {_AGAIN}")


def _import_runs(importer: Importer, runs: list[PastRun], terminal: Terminal) -> Counter[ArtifactOutcome]:
    total: Counter[ArtifactOutcome] = Counter()
    refused = 0
    for number, run in enumerate(runs, start=1):
        total += (outcomes := importer.import_run(run))
        what = _counts(outcomes) or "no artifact"
        terminal.say(f"{number}/{len(runs)}", f"run {run.key} of {run.at:%Y-%m-%d %H:%M}: {what}")
        if (
            outcomes[ArtifactOutcome.STORED]
            or outcomes[ArtifactOutcome.KNOWN]
            or outcomes[ArtifactOutcome.UNAVAILABLE]
        ):
            refused = (
                0 if outcomes[ArtifactOutcome.STORED] or outcomes[ArtifactOutcome.KNOWN] else refused + 1
            )
        if refused >= _REFUSALS_IN_A_ROW:
            raise CodeHostError(f"The artifacts of {refused} runs in a row were not given out.", 403)
    return total


def _counts(outcomes: Counter[ArtifactOutcome]) -> str:
    return ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in ArtifactOutcome if outcomes[outcome])


def _show_flakes(client: Client, terminal: Terminal) -> None:
    client.destination.deadline.restart()
    try:
        flakes = parse_answer(CostliestFlakes, client.request("GET", "/findings/costliest"))
    except (ServerError, ValueError) as error:
        if getattr(error, "status", None) == 404:  # nothing was stored, so there is no project
            return
        terminal.say("Flakes", "not ready yet; they will be at the link")
    else:
        terminal.say("Flakes", f"{flakes.total:,}, the costliest first" if flakes.total else _NO_FLAKES)
        for flake in flakes.items:
            costs = [plural(flake.red_runs, "red run")]
            costs += [plural(flake.retries, "retry", "retries")] if flake.retries else []
            costs += [f"{duration(flake.seconds_lost)} lost"] if flake.seconds_lost else []
            name = flake.node_id or TestName("", flake.classname, flake.name).as_typed
            terminal.say("", f"{name}: {', '.join(costs)}")
            terminal.say("", f"  {flake.reason} {client.link(flake.page)}")
    terminal.say("Link", client.link(f"/projects/{client.destination.project}/board"))
