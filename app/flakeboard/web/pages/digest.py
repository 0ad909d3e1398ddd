from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flakeboard.services.views.digest import report_week
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.templating import render

router = APIRouter(prefix=PROJECT_PAGES)


@router.get("/digest")
def digest_page(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    until: Annotated[date | None, Query(gt=date(1970, 1, 1), lt=date(9999, 1, 1))] = None,
) -> Response:
    return render(request, "digest.html", report=report_week(backend, project, until))
