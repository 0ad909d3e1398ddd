from fastapi import APIRouter, Request, Response

from flakeboard.services.overview import summarise_projects
from flakeboard.web.dependencies import UsesBackend
from flakeboard.web.pages._commands import upload_commands
from flakeboard.web.templating import render, see_other

router = APIRouter()


@router.get("/")
def first_page(request: Request, backend: UsesBackend) -> Response:
    summaries = summarise_projects(backend)
    if len(summaries) == 1:
        return see_other(request, f"/projects/{summaries[0].project.name}/board")
    return render(request, "home.html", summaries=summaries, commands=upload_commands(request))
