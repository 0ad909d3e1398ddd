from fastapi import APIRouter, Request, Response

from flakeboard.services.pull_requests import judge_pull_request
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.judgements import show_pull_request
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.templating import render

router = APIRouter(prefix=PROJECT_PAGES)


@router.get("/pull-requests/{number}")
def pull_request_page(request: Request, backend: UsesBackend, project: NamedProject, number: Id) -> Response:
    push = judge_pull_request(backend, project, number)
    pull_request = show_pull_request(backend, project, number, push)
    return render(request, "pull_request.html", pull_request=pull_request, uploads=push.uploads)
