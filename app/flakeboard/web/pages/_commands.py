"""The commands that send results to this server, ready to paste."""

import shlex
from dataclasses import dataclass

from fastapi import Request

from flakeboard.web.paths import PROJECT_API
from flakeboard.web.templating import root_path

EXAMPLE_PROJECT = "my-project"


@dataclass(frozen=True, slots=True)
class UploadCommands:
    upload: str
    run: str
    curl: str


def upload_commands(request: Request, project: str = EXAMPLE_PROJECT) -> UploadCommands:
    server = f"{request.url.scheme}://{request.url.netloc}{root_path(request)}"
    destination = shlex.join(["--server", server, "--project", project])
    uploads = shlex.quote(f"{server}{PROJECT_API.format(project=project)}/uploads?env=local")
    return UploadCommands(
        upload=f"flakeboard upload {destination} report.xml",
        run=f"flakeboard run {destination} -- pytest",
        curl=f"curl --fail-with-body --data-binary @report.xml \\\n  {uploads}",
    )
