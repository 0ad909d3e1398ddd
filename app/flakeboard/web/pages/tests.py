"""Pages about tests: the table, one test, its renames, the grid, divergences and signatures."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field

from flakeboard.domain.findings import DivergenceKind, HazardKind, Verdict
from flakeboard.domain.origin import Env
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.services.quarantine.lookup import quarantine_panel
from flakeboard.services.renames import join_tests, ran_side_by_side, suggested_renames, undo_join
from flakeboard.services.tests import get_test, list_tests
from flakeboard.services.views.failure_groups import report_signature
from flakeboard.services.views.grid import COLUMNS, ROWS, build_grid
from flakeboard.services.views.tests import browse_divergences, browse_tests, report_test
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.results.tests import TestFilter, TestOrder
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.middleware.repeated_forms import mark_unsaved
from flakeboard.web.pages._commands import hunt_command, upload_commands
from flakeboard.web.pages._inputs import Number, PagedQuery, Words, owner_choices
from flakeboard.web.paths import PROJECT_PAGES, test_page
from flakeboard.web.rendering.labels import label
from flakeboard.web.rendering.templating import render, see_other

PAGE_SIZE = 50

_FINDING_CHOICES = [
    ("", "Any finding"),
    *((kind, f"{label(kind)} on one side") for kind in DivergenceKind),
    *((kind, label(kind)) for kind in HazardKind),
]

router = APIRouter(prefix=PROJECT_PAGES)

CANDIDATES = 20

Earlier = Annotated[int, Form(ge=1, le=MAX_NUMBER)]

DIVERGENCES_PER_PAGE = 15

SIGNATURE_TESTS_PER_PAGE = 50


class TestsQuery(PagedQuery):
    q: Words = ""
    owner: Words = ""
    verdict: Verdict | None = None
    finding: DivergenceKind | HazardKind | None = None
    sort: TestOrder = TestOrder.IMPACT


@router.get("/tests")
def tests_page(
    request: Request, backend: UsesBackend, project: NamedProject, query: Annotated[TestsQuery, Query()]
) -> Response:
    findings = (query.finding,) if query.finding else ()
    wanted = TestFilter(query.verdict, findings, query.q, query.owner)
    listing = browse_tests(backend, project, wanted, query.sort, PAGE_SIZE, query.offset(PAGE_SIZE))
    return render(
        request,
        "tests/list.html",
        query=query,
        listing=listing,
        page_size=PAGE_SIZE,
        finding_choices=_FINDING_CHOICES,
        owner_choices=owner_choices(listing.owners, query.owner),
    )


@router.get("/tests/{test_id}")
def one_test_page(request: Request, backend: UsesBackend, project: NamedProject, test_id: Id) -> Response:
    report = report_test(backend, project, test_id)
    if report.test.id != test_id:
        return see_other(request, test_page(project.name, report.test.id))
    return render(
        request,
        "tests/test.html",
        report=report,
        quarantine=quarantine_panel(
            backend, project, [] if report.test.names.is_collection_error else [test_id]
        ),
        renames=[
            pair for pair in suggested_renames(backend, project) if test_id in (pair.old.id, pair.new.id)
        ],
        hunt_command=hunt_command(request, project.name, report.evidence),
    )


@router.get("/tests/{test_id}/join")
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


@router.post("/tests/{test_id}/join")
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


@router.post("/tests/{test_id}/unjoin")
def unjoin(
    request: Request, backend: UsesBackend, project: NamedProject, test_id: Id, earlier: Earlier
) -> Response:
    undo_join(backend, project, old=earlier, new=test_id)
    return see_other(request, test_page(project.name, test_id))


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
        listing=browse_divergences(
            backend, project, query.kind, DIVERGENCES_PER_PAGE, query.offset(DIVERGENCES_PER_PAGE)
        ),
        page_size=DIVERGENCES_PER_PAGE,
        commands=upload_commands(request, project.name),
    )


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
        backend,
        project,
        signature_id,
        query.run,
        SIGNATURE_TESTS_PER_PAGE,
        query.offset(SIGNATURE_TESTS_PER_PAGE),
        recent=query.recent,
    )
    return render(
        request,
        "signature.html",
        report=report,
        run=query.run,
        recent=query.recent,
        page=query.page,
        page_size=SIGNATURE_TESTS_PER_PAGE,
    )
