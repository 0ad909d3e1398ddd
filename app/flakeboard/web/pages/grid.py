from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from flakeboard.domain.origin import Env
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.services.views.grid import COLUMNS, ROWS, build_grid
from flakeboard.store.runs import RunFilter
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.pages._queries import PagedQuery, Words
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.templating import render

router = APIRouter(prefix=PROJECT_PAGES)


class GridQuery(PagedQuery):
    q: Words = ""
    env: Env | None = None
    branch: Words = ""
    variant: Words = ""
    skip: int = Field(0, ge=0, le=MAX_NUMBER)  # the newest runs


@router.get("/grid")
def grid_page(
    request: Request, backend: UsesBackend, project: NamedProject, query: Annotated[GridQuery, Query()]
) -> Response:
    wanted = RunFilter(env=query.env, branch=query.branch)
    grid = build_grid(
        backend,
        project,
        wanted,
        query.q,
        query.variant,
        skip_runs=query.skip,
        skip_rows=query.offset(ROWS),
    )
    return render(request, "grid.html", query=query, grid=grid, page_size=ROWS, columns=COLUMNS)
