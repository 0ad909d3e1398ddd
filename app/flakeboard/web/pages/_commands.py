"""The commands that send results to this server, ready to paste."""

import shlex
from dataclasses import dataclass

from fastapi import Request

from flakeboard.domain.hunts.naming import hunted_as, usual_command
from flakeboard.services.views.evidence import EvidenceReport
from flakeboard.web.paths import PROJECT_API
from flakeboard.web.rendering.templating import caller_of, server_address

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
    runner: str | None  # the command at its end. None where that is left to fill in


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


def hunt_command(request: Request, project: str, evidence: EvidenceReport) -> HuntCommand | None:
    """None for a test that cannot be run, or whose name a terminal would take for something else."""
    names = evidence.test.names
    test = "" if names.is_collection_error and not names.node_id else hunted_as(names)
    if not test or test.startswith("-") or not test.isprintable():
        return None
    start = f"flakeboard hunt {_destination(request, project)} {shlex.quote(test)}"
    runner = usual_command(names, _producers(evidence))
    words = runner or "COMMAND"
    return HuntCommand(f"{start} -- {words}", f"{start} --verify -- {words}", runner)


def _producers(evidence: EvidenceReport) -> tuple[str, ...]:
    uploads = [failure.upload for failure in evidence.failures]
    uploads += (history[-1].upload for history in evidence.histories.values() if history)
    return uploads[0].producers if uploads else ()


def _destination(request: Request, project: str) -> str:
    return shlex.join(["--server", server_address(request), "--project", project])
