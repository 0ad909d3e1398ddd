"""The commands that send results to this server, ready to paste."""

import shlex
from dataclasses import dataclass

from fastapi import Request

from flakeboard.domain.names import TestName
from flakeboard.web.paths import PROJECT_API
from flakeboard.web.templating import caller_of, server_address

EXAMPLE_PROJECT = "my-project"


@dataclass(frozen=True, slots=True)
class UploadCommands:
    upload: str
    run: str
    curl: str


def upload_commands(request: Request, project: str = EXAMPLE_PROJECT) -> UploadCommands:
    destination = _destination(request, project)
    uploads = shlex.quote(f"{server_address(request)}{PROJECT_API.format(project=project)}/uploads?env=local")
    bearer = "" if caller_of(request).open_server else ' \\\n  -H "Authorization: Bearer $FLAKEBOARD_TOKEN"'
    return UploadCommands(
        upload=f"flakeboard upload {destination} report.xml",
        run=f"flakeboard run {destination} -- pytest",
        curl=f"curl --fail-with-body --data-binary @report.xml{bearer} \\\n  {uploads}",
    )


def hunt_command(request: Request, project: str, names: TestName) -> str | None:
    """None for a test that is not pytest's, or whose name a terminal would take for something else."""
    node_id = names.node_id
    if not node_id or node_id.startswith("-") or not node_id.isprintable():
        return None
    return f"flakeboard hunt {_destination(request, project)} \\\n  {shlex.quote(node_id)} -- pytest"


def _destination(request: Request, project: str) -> str:
    return shlex.join(["--server", server_address(request), "--project", project])
