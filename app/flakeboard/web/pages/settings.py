"""A project's settings and retention, and deleting a run or the project."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from flakeboard.domain.access.callers import Caller, Need
from flakeboard.domain.edits import ClashError, FormEdit, Values
from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.domain.projects import MAX_WINDOW_DAYS, Project
from flakeboard.domain.retention import MAX_RETENTION_DAYS, check_retention
from flakeboard.services import removal
from flakeboard.services.backend import Backend
from flakeboard.services.cases.lookup import count_cases
from flakeboard.services.projects import change_settings, get_project, last_analysis, settings_warnings
from flakeboard.services.removal import change_retention
from flakeboard.services.runs import count_runs, get_run
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.triage.case_lists import CaseFilter
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Calling, Id, NamedProject, UsesBackend
from flakeboard.web.errors import status_of
from flakeboard.web.pages._inputs import Seen
from flakeboard.web.paths import PROJECT_PAGES, project_page
from flakeboard.web.rendering.templating import render, see_other

router = APIRouter(prefix=PROJECT_PAGES)


@router.get("/settings")
def settings_page(request: Request, backend: UsesBackend, project: NamedProject) -> Response:
    current = _values(project)
    return _page(request, backend, project, FormEdit(current, current))


@router.post("/settings")
def save_settings(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    caller: Calling,
    seen: Seen,
    default_branch: Annotated[str, Form()] = "",
    window_days: Annotated[str, Form()] = "",
    retention_days: Annotated[str | None, Form()] = None,  # only an admin's form has it
) -> Response:
    """One form holds every panel, so that either Save saves them all."""
    typed = {"default_branch": default_branch, "window_days": window_days}
    edit = FormEdit(seen, typed if retention_days is None else typed | {"retention_days": retention_days})
    try:
        with backend.editing(project):
            project = get_project(backend, project.name)
            _save(backend, project, caller, edit.changes(_values(project)))
    except (InvalidError, ClashError) as error:
        return _page(request, backend, project, edit.rebased(_values(project)), error)
    return see_other(request, project_page(project.name, "/settings?saved=true"))


def _save(backend: Backend, project: Project, caller: Caller, changes: Values) -> None:
    window, retention = _days(changes, "window_days"), _days(changes, "retention_days")
    if retention is not None:
        if not caller.is_admin:
            raise HTTPException(403, "Only an admin can change the retention.")
        check_retention(retention)  # before anything is saved
    change_settings(backend, project, default_branch=changes.get("default_branch"), window_days=window)
    if retention is not None:
        change_retention(backend, project, retention)


def _values(project: Project) -> dict[str, str]:
    return {
        "default_branch": project.default_branch or "",
        "window_days": str(project.window_days),
        "retention_days": str(project.retention_days),
    }


def _days(changes: Values, name: str) -> int | None:
    try:
        return int(changes[name]) if name in changes else None
    except ValueError:
        raise InvalidError(f"The {name.removesuffix('_days')} must be a whole number of days.") from None


def _page(
    request: Request,
    backend: Backend,
    project: Project,
    edit: FormEdit,
    refusal: FlakeboardError | None = None,
) -> Response:
    return render(
        request,
        "settings.html",
        status_code=status_of(refusal) if refusal else 200,
        edit=edit,
        detected_branch=None
        if project.default_branch
        else last_analysis(backend, project).overview.default_branch,
        warnings=settings_warnings(backend, project),
        max_window_days=MAX_WINDOW_DAYS,
        max_retention_days=MAX_RETENTION_DAYS,
        saved="saved" in request.query_params,
        refusal=refusal,
    )


@router.post("/retention")
@needs(Need.ADMIN)
def save_retention(
    request: Request, backend: UsesBackend, project: NamedProject, days: Annotated[int, Form()]
) -> Response:
    removal.change_retention(backend, project, days)
    return see_other(request, project_page(project.name, "/settings?saved=true"))


@router.get("/runs/{run_id}/delete")
@needs(Need.WRITE)
def confirm_deleting_run(
    request: Request, backend: UsesBackend, project: NamedProject, run_id: Id
) -> Response:
    return render(request, "removal/run.html", run=get_run(backend, project, run_id))


@router.post("/runs/{run_id}/delete")
def delete_run(request: Request, backend: UsesBackend, project: NamedProject, run_id: Id) -> Response:
    removal.delete_run(backend, project, run_id)
    return see_other(request, project_page(project.name, "/runs?deleted=true"))


@router.get("/delete")
@needs(Need.ADMIN)
def confirm_deleting_project(request: Request, backend: UsesBackend, project: NamedProject) -> Response:
    return _confirmation(request, backend, project, typed="", refusal=None)


@router.post("/delete")
@needs(Need.ADMIN)
def delete_project(
    request: Request, backend: UsesBackend, project: NamedProject, confirm: Annotated[str, Form()] = ""
) -> Response:
    try:
        removal.delete_project(backend, project, confirm)
    except InvalidError as error:
        return _confirmation(request, backend, project, typed=confirm, refusal=str(error))
    return see_other(request, "/?deleted=true")


def _confirmation(
    request: Request, backend: UsesBackend, project: NamedProject, typed: str, refusal: str | None
) -> Response:
    return render(
        request,
        "removal/project.html",
        status_code=422 if refusal else 200,
        runs=count_runs(backend, project, RunFilter()),
        cases=sum(count_cases(backend, project, CaseFilter()).values()),
        typed=typed,
        refusal=refusal,
    )
