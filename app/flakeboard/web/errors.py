"""Turns refusals into answers: problem details for programs, a page for people."""

from collections.abc import Mapping
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from flakeboard.domain import errors
from flakeboard.web.middleware.load_limits import RETRY_AFTER_SECONDS
from flakeboard.web.rendering.templating import render, root_path
from flakeboard.wire.envelopes import Problem

PROBLEM_JSON = "application/problem+json"

_STATUSES = {
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
}
_NOTHING_HERE = "There is nothing at this address. Check it for a slip, or start from the first page."


def status_of(error: errors.FlakeboardError) -> int:
    matches = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(matches, HTTPStatus.UNPROCESSABLE_ENTITY).value


def refusal(request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    problem = Problem(HTTPStatus(status).phrase, status, detail.encode(errors="replace").decode())
    response: Response
    if _is_for_a_program(request):
        response = JSONResponse(asdict(problem), status, media_type=PROBLEM_JSON)
    else:
        response = render(request, "error.html", status_code=status, **asdict(problem))
    response.headers.update(headers or {})
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        response.headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return response


def _is_for_a_program(request: Request) -> bool:
    return request.url.path.removeprefix(root_path(request)).startswith(("/api/", "/healthz", "/metrics"))


def _explained(fault: Mapping[str, Any]) -> str:
    where = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    return f"{where}: {'There is no such field' if unknown else fault['msg']}."


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(errors.FlakeboardError)
    async def refused(request: Request, error: errors.FlakeboardError) -> Response:
        if _is_for_a_program(request):  # so that /healthz needs no thread of the shared pool
            return refusal(request, status_of(error), str(error))
        return await run_in_threadpool(refusal, request, status_of(error), str(error))

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        if any(fault["loc"][0] == "path" for fault in error.errors()):
            return refusal(request, 404, _NOTHING_HERE)
        return refusal(request, 422, " ".join(map(_explained, error.errors()[:10])))

    @app.exception_handler(HTTPException)
    def unroutable(request: Request, error: HTTPException) -> Response:
        detail = {404: _NOTHING_HERE, 405: f"This address does not take {request.method}."}
        return refusal(request, error.status_code, detail.get(error.status_code, error.detail), error.headers)

    @app.exception_handler(ClientDisconnect)
    def hung_up(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)  # nobody is listening

    @app.exception_handler(Exception)
    def crashed(request: Request, error: Exception) -> Response:
        return refusal(request, 500, "Flakeboard hit a bug. The server's log has the details.")
