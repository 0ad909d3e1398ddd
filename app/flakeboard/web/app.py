"""Builds the web application."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from anyio import Semaphore
from fastapi import APIRouter, Depends, FastAPI
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp

from flakeboard import __version__
from flakeboard.resources import resource_folder
from flakeboard.services.backend import Backend
from flakeboard.web import api, pages
from flakeboard.web.auth import AuthMode, Guard
from flakeboard.web.errors import PROBLEM_JSON, handle_errors
from flakeboard.web.middleware.load_limits import LoadLimits
from flakeboard.web.middleware.monitoring import Monitoring
from flakeboard.web.middleware.repeated_forms import RepeatedForms
from flakeboard.web.middleware.security_headers import SecurityHeaders
from flakeboard.web.upload_queue import UploadQueue
from flakeboard.wire.envelopes import Problem

SUMMARY = "Uploads of JUnit XML in; verdicts on flaky tests, and the cases that track their fixes, out."
REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. `detail` names the cause and the remedy."},
    503: {"model": Problem, "description": "Not possible just now. Try again after `Retry-After` seconds."},
}

HASHED_AT_ONCE = 2  # each password takes 64 MB and a core


def operation_id(route: APIRoute) -> str:
    """Generated clients name their methods after it."""
    return route.name


def with_problem_details(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI files a refusal under the media type of the route's success."""
    schema = {"$ref": f"#/components/schemas/{Problem.__name__}"}
    for operations in document["paths"].values():
        for operation in operations.values():
            for status in REFUSALS:
                operation["responses"][str(status)]["content"] = {PROBLEM_JSON: {"schema": schema}}
    return document


class _App(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        return SecurityHeaders(super().build_middleware_stack())  # outside even what answers a crash

    def openapi(self) -> dict[str, Any]:
        return with_problem_details(super().openapi())


def create_app(backend: Backend, *, exposed: bool = False) -> FastAPI:
    """`exposed` says that other machines can reach it."""
    # FastAPI's own /docs and /redoc load their scripts from a CDN.
    app = _App(title="Flakeboard", summary=SUMMARY, version=__version__, docs_url=None, redoc_url=None)
    app.state.backend = backend
    app.state.auth_mode = AuthMode(backend, exposed=exposed)
    app.state.hashing = Semaphore(HASHED_AT_ONCE)
    app.state.upload_queue = UploadQueue(backend)
    bearer = Depends(HTTPBearer(scheme_name="token", auto_error=False))  # only describes what Guard checks
    for router in _routers(api):
        app.include_router(
            router, responses=REFUSALS, dependencies=[bearer], generate_unique_id_function=operation_id
        )
    for router in _routers(pages):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=resource_folder("static")))
    app.add_middleware(RepeatedForms)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(Guard)
    app.add_middleware(LoadLimits)
    app.add_middleware(Monitoring, metrics=backend.metrics)
    handle_errors(app)
    return app


def _routers(package: ModuleType) -> Iterator[APIRouter]:
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not found.ispkg and "._" not in found.name:
            yield importlib.import_module(found.name).router
