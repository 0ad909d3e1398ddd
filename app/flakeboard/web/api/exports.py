from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from flakeboard.services import exports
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
