from fastapi import APIRouter

from flakeboard.domain.access.callers import Need
from flakeboard.services import pull_requests
from flakeboard.web.api._judgements import show_pull_request
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire.pull_requests import PullRequest

router = APIRouter(prefix=PROJECT_API, tags=["pull requests"])


@router.get("/pull-requests/{number}")
@needs(Need.UPLOAD)
def get_pull_request(backend: UsesBackend, project: AnalysedProject, number: Id) -> PullRequest:
    """Whether the failures of its latest push are its own doing."""
    push = pull_requests.judge_pull_request(backend, project, number)
    return show_pull_request(backend, project, number, push)


@router.post("/pull-requests/{number}/comment-lock", status_code=204)
@needs(Need.UPLOAD)
def lock_comment(backend: UsesBackend, project: NamedProject, number: Id) -> None:
    """Take the turn to create the comment, for 30 seconds at most. 409 while another job has it."""
    pull_requests.lock_comment(backend, project, number)


@router.delete("/pull-requests/{number}/comment-lock", status_code=204)
@needs(Need.UPLOAD)
def unlock_comment(backend: UsesBackend, project: NamedProject, number: Id) -> None:
    pull_requests.unlock_comment(backend, project, number)
