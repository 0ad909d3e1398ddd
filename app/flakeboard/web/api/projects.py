from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query

from flakeboard.domain.access.callers import Need
from flakeboard.services import projects, removal
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.tests import count_tests
from flakeboard.store.results.tests import TestFilter
from flakeboard.web.api._paging import Paged
from flakeboard.web.api._shapes import shaped
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import AnalysedProject, Calling, NamedProject, UsesBackend
from flakeboard.web.paths import API, PROJECT_API
from flakeboard.wire import projects as wire
from flakeboard.wire.envelopes import Page

router = APIRouter(tags=["projects"])


@router.get(API + "/projects")
@needs(Need.ANY_READER)
def list_projects(backend: UsesBackend, caller: Calling, paged: Paged) -> Page[wire.ProjectReference]:
    """Those that the caller may see, by name."""
    found = [project for project in projects.list_projects(backend) if caller.sees(project.name)]
    return paged.page_of(found, lambda project: shaped(wire.ProjectReference, project))


@router.get(PROJECT_API)
def get_project(backend: UsesBackend, project: AnalysedProject) -> wire.Project:
    last = projects.last_analysis(backend, project)
    return shaped(
        wire.Project,
        project,
        last.overview,
        default_branch=project.default_branch or last.overview.default_branch,
        default_branch_detected=project.default_branch is None,
        window_start=last.window and last.window.start,
        window_end=last.window and last.window.end,
        verdicts=count_tests(backend, project, TestFilter()),
        warnings=projects.settings_warnings(backend, project),
    )


@router.patch(PROJECT_API)
def change_project(backend: UsesBackend, project: NamedProject, change: wire.ProjectChange) -> wire.Project:
    projects.change_settings(backend, project, **asdict(change))
    return get_project(backend, catch_up(backend, project))


@router.put(PROJECT_API + "/retention")
@needs(Need.ADMIN)
def change_retention(
    backend: UsesBackend, project: NamedProject, retention: wire.Retention
) -> wire.Retention:
    removal.change_retention(backend, project, retention.days)
    return retention


@router.delete(PROJECT_API, status_code=204)
@needs(Need.ADMIN)
def delete_project(
    backend: UsesBackend,
    project: NamedProject,
    confirm: Annotated[str, Query(description="The project's name again.")] = "",
) -> None:
    """Delete a project with its runs, cases and tokens, for good."""
    removal.delete_project(backend, project, confirm)
