from typing import Annotated

from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints
from starlette.types import Receive, Scope, Send

from flakeboard.domain.access.callers import Need
from flakeboard.domain.owners.copies import (
    LARGEST_FILE,
    LONGEST_PATH,
    MOST_TEST_FILES,
    CodeownersCopy,
    Revision,
    Syntax,
)
from flakeboard.domain.projects import Project
from flakeboard.services import owners
from flakeboard.services.backend import Backend
from flakeboard.services.projects import last_analysis
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.middleware.load_limits import lift_body_limit
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire.projects import HeldCodeowners

MAX_BODY_BYTES = 20_000_000

Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{7,64}$", to_lower=True)]
FilePath = Annotated[str, Field(min_length=1, max_length=LONGEST_PATH)]


class _LargeBodyRoute(APIRoute):
    """FastAPI reads a body before it calls any dependency, so none of those could lift the limit."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        lift_body_limit(scope, MAX_BODY_BYTES)
        await super().handle(scope, receive, send)


router = APIRouter(prefix=PROJECT_API + "/codeowners", tags=["owners"], route_class=_LargeBodyRoute)


class Codeowners(BaseModel):
    """The file as it is at one commit of the default branch."""

    model_config = ConfigDict(extra="forbid")

    text: Annotated[str, Field(max_length=LARGEST_FILE, description="Empty if the file has been deleted.")]
    commit: Commit
    committed_at: AwareDatetime
    ancestors: Annotated[tuple[Commit, ...], Field(max_length=100)] = ()
    syntax: Annotated[Syntax | None, Field(description="If null, GitLab's when it has sections.")] = None
    test_files: Annotated[tuple[FilePath, ...], Field(max_length=MOST_TEST_FILES)] = ()


@router.get("")
@needs(Need.UPLOAD)
def get_codeowners(backend: UsesBackend, project: NamedProject) -> HeldCodeowners:
    """Which copy is held, so that a sender can tell whether its own is news."""
    return _show(backend, project, owners.held_revision(backend, project))


@router.put("")
@needs(Need.UPLOAD)
def put_codeowners(backend: UsesBackend, project: NamedProject, sent: Codeowners) -> HeldCodeowners:
    """An older copy never replaces a newer. The answer names the one that is held afterwards."""
    revision = Revision(sent.commit, sent.committed_at, sent.ancestors)
    copy = CodeownersCopy(sent.text, sent.syntax, sent.test_files)
    return _show(backend, project, owners.offer_codeowners(backend, project, revision, copy))


def _show(backend: Backend, project: Project, held: Revision | None) -> HeldCodeowners:
    branch = project.default_branch or last_analysis(backend, project).overview.default_branch
    if held is None:
        return HeldCodeowners(None, None, branch)
    return HeldCodeowners(held.commit, held.committed_at, branch)
