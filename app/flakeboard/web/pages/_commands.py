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
    import_github: str
    import_gitlab: str


@dataclass(frozen=True, slots=True)
class HuntCommand:
    hunt: str
    verify: str
    for_pytest: bool  # a report does not say how another runner is started, so that is left to fill in


def upload_commands(request: Request, project: str = EXAMPLE_PROJECT) -> UploadCommands:
    destination = _destination(request, project)
    uploads = shlex.quote(f"{server_address(request)}{PROJECT_API.format(project=project)}/uploads?env=local")
    bearer = "" if caller_of(request).open_server else ' \\\n  -H "Authorization: Bearer $FLAKEBOARD_TOKEN"'
    return UploadCommands(
        upload=f"flakeboard upload {destination} report.xml",
        import_github=f"flakeboard import github OWNER/REPO {destination}",
        import_gitlab=f"flakeboard import gitlab GROUP/NAME {destination}",
        run=f"flakeboard run {destination} -- pytest",
        curl=f"curl --fail-with-body --data-binary @report.xml{bearer} \\\n  {uploads}",
    )


def hunt_command(request: Request, project: str, names: TestName) -> HuntCommand | None:
    """None for a test that cannot be run, or whose name a terminal would take for something else."""
    test = "" if names.stand_in and not names.node_id else names.as_typed
    if not test or test.startswith("-") or not test.isprintable():
        return None
    start = f"flakeboard hunt {_destination(request, project)} {shlex.quote(test)}"
    runner = "pytest" if names.node_id else "COMMAND"
    return HuntCommand(f"{start} -- {runner}", f"{start} --verify -- {runner}", names.node_id is not None)


def _destination(request: Request, project: str) -> str:
    return shlex.join(["--server", server_address(request), "--project", project])
