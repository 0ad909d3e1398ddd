from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flakeboard.domain.findings import DivergenceKind
from flakeboard.services.views.divergences import browse_divergences
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.pages._commands import upload_commands
from flakeboard.web.pages._queries import PagedQuery
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.templating import render

PAGE_SIZE = 15

router = APIRouter(prefix=PROJECT_PAGES)


class DivergenceQuery(PagedQuery):
    kind: DivergenceKind | None = None


@router.get("/divergence")
def divergence_page(
    request: Request, backend: UsesBackend, project: NamedProject, query: Annotated[DivergenceQuery, Query()]
) -> Response:
    return render(
        request,
        "divergence.html",
        query=query,
        listing=browse_divergences(backend, project, query.kind, PAGE_SIZE, query.offset(PAGE_SIZE)),
        page_size=PAGE_SIZE,
        commands=upload_commands(request, project.name),
    )
