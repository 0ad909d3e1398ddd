from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flakeboard.services.views.failure_groups import report_signature
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.pages._queries import Number, PagedQuery
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.templating import render

PAGE_SIZE = 50

router = APIRouter(prefix=PROJECT_PAGES)


class SignatureQuery(PagedQuery):
    run: Number | None = None
    recent: bool = False


@router.get("/signatures/{signature_id}")
def signature_page(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    signature_id: Id,
    query: Annotated[SignatureQuery, Query()],
) -> Response:
    report = report_signature(
        backend, project, signature_id, query.run, PAGE_SIZE, query.offset(PAGE_SIZE), recent=query.recent
    )
    return render(
        request,
        "signature.html",
        report=report,
        run=query.run,
        recent=query.recent,
        page=query.page,
        page_size=PAGE_SIZE,
    )
