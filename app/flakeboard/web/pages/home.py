from fastapi import APIRouter, Request, Response

from flakeboard.services.views.home import summarise_projects
from flakeboard.web.dependencies import UsesBackend
from flakeboard.web.pages._commands import upload_commands
from flakeboard.web.paths import project_page
from flakeboard.web.templating import render, see_other

router = APIRouter()


@router.get("/")
def first_page(request: Request, backend: UsesBackend, deleted: bool = False) -> Response:
    report = summarise_projects(backend)
    # Straight after a deletion, another project's board would look as if nothing had gone.
    if len(report.projects) == 1 and not deleted:
        return see_other(request, project_page(report.projects[0].project.name, "/board"))
    return render(request, "home.html", report=report, deleted=deleted, commands=upload_commands(request))
