from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.services.renames import join_tests, ran_side_by_side, undo_join
from flakeboard.services.tests import get_test, list_tests
from flakeboard.store.tests import TestFilter, TestOrder
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_PAGES, test_page
from flakeboard.web.repeated_forms import mark_unsaved
from flakeboard.web.templating import render, see_other

CANDIDATES = 20

Earlier = Annotated[int, Form(ge=1, le=MAX_NUMBER)]

router = APIRouter(prefix=PROJECT_PAGES + "/tests/{test_id}")


@router.get("/join")
def join_form(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    test_id: Id,
    q: Annotated[str | None, Query(max_length=500)] = None,
) -> Response:
    """Before any search, the candidates are the test's neighbours."""
    test = get_test(backend, project, test_id)
    search = test.names.container[:500] if q is None else q
    found = list_tests(backend, project, TestFilter(search=search), TestOrder.NAME, CANDIDATES + 1)
    candidates = [other for other in found if other.id != test.id][:CANDIDATES]
    return render(request, "tests/join.html", test=test, search=search, candidates=candidates)


@router.post("/join")
def join(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    test_id: Id,
    earlier: Earlier,
    confirmed: Annotated[bool, Form()] = False,
) -> Response:
    test, other = (get_test(backend, project, each) for each in (test_id, earlier))
    if not confirmed and test.id != other.id and ran_side_by_side(backend, project, old=earlier, new=test_id):
        mark_unsaved(request)
        return render(request, "tests/confirm_join.html", test=test, earlier=other)
    join_tests(backend, project, old=earlier, new=test_id)
    return see_other(request, test_page(project.name, test_id))


@router.post("/unjoin")
def unjoin(
    request: Request, backend: UsesBackend, project: NamedProject, test_id: Id, earlier: Earlier
) -> Response:
    undo_join(backend, project, old=earlier, new=test_id)
    return see_other(request, test_page(project.name, test_id))
