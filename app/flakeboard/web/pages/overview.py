from fastapi import APIRouter, Request, Response

from flakeboard.services.cases.lookup import case_statistics
from flakeboard.services.renames import suggested_renames
from flakeboard.services.views.overview import report_project
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.pages._commands import upload_commands
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.templating import render

router = APIRouter()


@router.get(PROJECT_PAGES)
def overview_page(request: Request, backend: UsesBackend, project: NamedProject) -> Response:
    report = report_project(backend, project)
    return render(
        request,
        "overview.html",
        report=report,
        renames=suggested_renames(backend, project),
        cases=case_statistics(backend, project),
        commands=upload_commands(request, project.name),
    )
