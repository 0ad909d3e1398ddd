from collections.abc import Callable
from datetime import datetime
from operator import attrgetter
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.fields import FIELDS
from flakeboard.services import exports
from flakeboard.services.cases.lookup import every_case
from flakeboard.web.api.cases import Wanted
from flakeboard.web.dependencies import AnalysedProject, NamedProject, UsesBackend
from flakeboard.web.downloads import FileFormat, download
from flakeboard.web.paths import PROJECT_API

_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, "application/json": {}}}}

router = APIRouter(prefix=PROJECT_API + "/exports", tags=["exports"], responses=_FILE)


@router.get("/tests.{file_format}")
def export_tests(
    request: Request, backend: UsesBackend, project: AnalysedProject, file_format: FileFormat
) -> StreamingResponse:
    """Every test with its verdict, its flake rate and its counts in the window."""
    rows = exports.export_tests(backend, project)
    return download(request, f"{project.name}-tests", file_format, exports.TEST_COLUMNS, rows)


@router.get("/attempts.{file_format}")
def export_attempts(
    request: Request, backend: UsesBackend, project: NamedProject, file_format: FileFormat
) -> StreamingResponse:
    """Every stored attempt, passes included."""
    rows = exports.export_attempts(backend, project)
    return download(request, f"{project.name}-attempts", file_format, exports.ATTEMPT_COLUMNS, rows)


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


_COLUMNS: dict[str, Callable[[Case], object]] = {
    "id": lambda case: case.id,
    "name": lambda case: case.name,
    "classname": lambda case: case.lead.name.classname,
    "tests": lambda case: len(case.tests),
    "kind": lambda case: case.kind,
    "stage": lambda case: case.stage,
    "resolution": lambda case: case.resolution,
    "verified": lambda case: case.verified,
    "reopened": lambda case: case.reopened,
    "assignee": lambda case: case.assignee,
    "owners": lambda case: " ".join(case.owners),
    "waiting_on": lambda case: case.waiting_on and case.waiting_on.owner,
    "folded": lambda case: case.folded,
    "headline": lambda case: case.summary.headline,
    "runs_affected": lambda case: case.summary.share and case.summary.share.count,
    "runs": lambda case: case.summary.share and case.summary.share.runs,
    "red_runs": lambda case: case.summary.impact.red_runs,
    "seconds_lost": lambda case: case.summary.impact.seconds_lost,
    "clue": lambda case: case.summary.clue,
    **{name: attrgetter(name) for name in FIELDS if name not in ("title", "assignee", "failing_run")},
    "duplicate_of": lambda case: case.duplicate_of,
    "opened_at": lambda case: _time(case.opened_at),
    "closed_at": lambda case: _time(case.closed_at),
}


@router.get("/cases.{file_format}")
def export_cases(
    request: Request, backend: UsesBackend, project: AnalysedProject, file_format: FileFormat, wanted: Wanted
) -> StreamingResponse:
    """One row for each case. It takes the same filters as the list of cases."""
    rows = ([cell(case) for cell in _COLUMNS.values()] for case in every_case(backend, project, wanted))
    return download(request, f"{project.name}-cases", file_format, list(_COLUMNS), rows)
