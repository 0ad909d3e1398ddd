"""Renders pages."""

import re
from secrets import token_urlsafe
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.ext import Extension

from flakeboard import __version__
from flakeboard.domain.access.callers import OUTSIDER, Caller
from flakeboard.domain.cases.fields import FIELDS
from flakeboard.domain.errors import UnavailableError
from flakeboard.domain.projects import Project
from flakeboard.resources import resource_folder
from flakeboard.services.backend import Backend
from flakeboard.services.projects import list_projects
from flakeboard.web.ignored_parameters import ignored_parameters
from flakeboard.web.paths import project_page
from flakeboard.web.rendering.filters import FILTERS

ONCE = "once"
_POSTED_FORM = re.compile(r'<form [^<>]*\bmethod="post"(?![^<>]*multipart)[^<>]*>')


class _OnceFields(Extension):
    """Begins every posted form with the field by which `repeated_forms` knows it, so none is forgotten."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        field = f'<input type="hidden" name="{ONCE}" value="{{{{ random_value() }}}}">'
        return _POSTED_FORM.sub(lambda form: form[0] + field, source)


templates = Environment(
    extensions=[_OnceFields],
    loader=FileSystemLoader(resource_folder("templates")),
    autoescape=True,  # every file, whatever its ending
    undefined=StrictUndefined,
    auto_reload=False,  # or every import and include would look at its file again
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(FILTERS)
templates.globals.update(random_value=token_urlsafe, case_fields=FIELDS)


def render(request: Request, template: str, /, status_code: int = 200, **context: Any) -> HTMLResponse:
    """Every template also gets `shared`. The page of a project gets `project_url` too."""
    project: Project | None = getattr(request.state, "project", None)
    backend: Backend = request.app.state.backend
    shared = {
        "request": request,
        "root": root_path(request),
        "now": backend.now(),
        "version": __version__,
        "visitor": caller_of(request),
        "projects": _project_names(backend, caller_of(request)),
        "project": project,
        # Other pages read parameters that they do not declare, and filter by none.
        "ignored_filters": ignored_parameters(request) if "query" in context else [],
    }
    if project:
        shared["project_url"] = root_path(request) + project_page(project.name)
    return HTMLResponse(templates.get_template(template).render(shared | context), status_code)


def see_other(request: Request, path: str) -> RedirectResponse:
    """The answer to a form that was accepted. `path` is below the server's root."""
    return RedirectResponse(root_path(request) + path, status_code=303)


def root_path(request: Request) -> str:
    return str(request.scope.get("root_path", "")).rstrip("/")


def server_address(request: Request) -> str:
    """The one that people use, for links and commands that leave the browser."""
    backend: Backend = request.app.state.backend
    return backend.settings.public_url or f"{request.url.scheme}://{request.url.netloc}{root_path(request)}"


def caller_of(request: Request) -> Caller:
    caller: Caller = getattr(request.state, "caller", OUTSIDER)
    return caller


def _project_names(backend: Backend, caller: Caller) -> list[str]:
    if caller == OUTSIDER:
        return []
    try:
        return [project.name for project in list_projects(backend) if caller.sees(project.name)]
    except UnavailableError:
        return []  # the page that says so must still render
