"""The list of projects, a project's overview, and its week."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flakeboard.services.cases.lookup import case_statistics
from flakeboard.services.renames import suggested_renames
from flakeboard.services.views.overview import report_project, report_week, summarise_projects
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.pages._commands import upload_commands
from flakeboard.web.paths import PROJECT_PAGES, project_page
from flakeboard.web.rendering.templating import render, see_other

router = APIRouter()


@router.get("/")
def first_page(request: Request, backend: UsesBackend, deleted: bool = False) -> Response:
    report = summarise_projects(backend)
    # Straight after a deletion, another project's board would look as if nothing had gone.
    if len(report.projects) == 1 and not deleted:
        return see_other(request, project_page(report.projects[0].project.name, "/board"))
    return render(request, "home.html", report=report, deleted=deleted, commands=upload_commands(request))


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


@router.get(PROJECT_PAGES + "/digest")
def digest_page(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    until: Annotated[date | None, Query(gt=date(1970, 1, 1), lt=date(9999, 1, 1))] = None,
) -> Response:
    return render(request, "digest.html", report=report_week(backend, project, until))
