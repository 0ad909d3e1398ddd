from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flakeboard.domain.findings import DivergenceKind, HazardKind, Verdict
from flakeboard.services.quarantine.lookup import quarantine_panel
from flakeboard.services.renames import suggested_renames
from flakeboard.services.views.tests import browse_tests, report_test
from flakeboard.store.tests import TestFilter, TestOrder
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.labels import label
from flakeboard.web.pages._commands import hunt_command
from flakeboard.web.pages._owners import owner_choices
from flakeboard.web.pages._queries import PagedQuery, Words
from flakeboard.web.paths import PROJECT_PAGES, test_page
from flakeboard.web.templating import render, see_other

PAGE_SIZE = 50

_FINDING_CHOICES = [
    ("", "Any finding"),
    *((kind, f"{label(kind)} on one side") for kind in DivergenceKind),
    *((kind, label(kind)) for kind in HazardKind),
]

router = APIRouter(prefix=PROJECT_PAGES)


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
        quarantine=quarantine_panel(backend, project, [] if report.test.names.stand_in else [test_id]),
        renames=[
            pair for pair in suggested_renames(backend, project) if test_id in (pair.old.id, pair.new.id)
        ],
        hunt_command=hunt_command(request, project.name, report.evidence),
    )
