from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flakeboard.services.failure_groups import report_signature
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.pages._queries import PagedQuery
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.templating import render

PAGE_SIZE = 50

router = APIRouter(prefix=PROJECT_PAGES)


@router.get("/signatures/{signature_id}")
def signature_page(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    signature_id: Id,
    query: Annotated[PagedQuery, Query()],
) -> Response:
    report = report_signature(backend, project, signature_id, PAGE_SIZE, query.offset(PAGE_SIZE))
    return render(request, "signature.html", report=report, page=query.page, page_size=PAGE_SIZE)
