from typing import Annotated

from fastapi import APIRouter, Query

from flakeboard.domain.access.callers import Need
from flakeboard.services import removal
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire.projects import Retention

router = APIRouter(prefix=PROJECT_API)


@router.delete("/runs/{run_id}", status_code=204, tags=["runs"])
def delete_run(backend: UsesBackend, project: NamedProject, run_id: Id) -> None:
    """Delete a run and its uploads for good. The analysis follows."""
    removal.delete_run(backend, project, run_id)


@router.put("/retention", tags=["projects"])
@needs(Need.ADMIN)
def change_retention(backend: UsesBackend, project: NamedProject, retention: Retention) -> Retention:
    removal.change_retention(backend, project, retention.days)
    return retention


@router.delete("", status_code=204, tags=["projects"])
@needs(Need.ADMIN)
def delete_project(
    backend: UsesBackend,
    project: NamedProject,
    confirm: Annotated[str, Query(description="The project's name again.")] = "",
) -> None:
    """Delete a project with its runs, cases and tokens, for good."""
    removal.delete_project(backend, project, confirm)
