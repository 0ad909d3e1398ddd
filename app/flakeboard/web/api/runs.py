from collections.abc import Set
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.origin import Env
from flakeboard.domain.parameters import CORRECTABLE, MAX_NUMBER
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Run, StoredUpload
from flakeboard.services import removal, runs
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backend import Backend
from flakeboard.services.projects import last_analysis
from flakeboard.store.results.runs import RunFilter
from flakeboard.web.api._paging import Paged, moment_key
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire import uploads
from flakeboard.wire.envelopes import Page

router = APIRouter(prefix=PROJECT_API, tags=["runs"])


class UploadChange(BaseModel):
    """A field that is left out stays as it is. Null is unknown, and leaves an outage to detection again."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"minProperties": 1})

    env: Env | None = None
    branch: str | None = None
    commit: str | None = None
    variant: str | None = None
    marked_outage: bool | None = None


@router.get("/runs")
def list_runs(
    backend: UsesBackend,
    project: AnalysedProject,
    paged: Paged,
    env: Env | None = None,
    branch: str | None = None,
    commit: Annotated[str | None, Query(description="A commit, or its start.")] = None,
    pull_request: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
) -> Page[uploads.Run]:
    """Newest first."""
    fetch = partial(
        runs.list_runs, backend, project, RunFilter(env, branch, commit, pull_request=pull_request)
    )
    outages = _outages(backend, project)
    return paged.page(fetch, lambda run: _show_run(run, outages), lambda run: (-moment_key(run.at), -run.id))


@router.get("/runs/{run_id}")
def get_run(backend: UsesBackend, project: AnalysedProject, run_id: Id) -> uploads.Run:
    return _show_run(runs.get_run(backend, project, run_id), _outages(backend, project))


@router.get("/uploads/{upload_id}")
def get_upload(backend: UsesBackend, project: AnalysedProject, upload_id: Id) -> uploads.Upload:
    return _show_upload(runs.get_upload(backend, project, upload_id), _outages(backend, project))


@router.patch("/uploads/{upload_id}")
def change_upload(
    backend: UsesBackend, project: NamedProject, upload_id: Id, change: UploadChange
) -> uploads.Upload:
    """Correct where an upload came from, or rule that it was an outage or was not."""
    given = change.model_dump(exclude_unset=True)
    if not given:
        raise InvalidError("Nothing was changed. Give env, branch, commit, variant or marked_outage.")
    if corrected := {name: value for name, value in given.items() if name in CORRECTABLE}:
        runs.correct_uploads(backend, project, {upload_id: corrected})
    if "marked_outage" in given:
        runs.mark_outage(backend, project, upload_id, change.marked_outage)
    return get_upload(backend, catch_up(backend, project), upload_id)


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(backend: UsesBackend, project: NamedProject, run_id: Id) -> None:
    """Delete a run and its uploads for good. The analysis follows."""
    removal.delete_run(backend, project, run_id)


def _outages(backend: Backend, project: Project) -> set[int]:
    return {outage.upload for outage in last_analysis(backend, project).overview.outages}


def _show_run(run: Run, outages: Set[int]) -> uploads.Run:
    return shaped(uploads.Run, run, uploads=[_show_upload(stored, outages) for stored in run.uploads])


def _show_upload(stored: StoredUpload, outages: Set[int]) -> uploads.Upload:
    upload, contents = stored.upload, stored.contents
    outage = upload.id in outages if upload.marked_outage is None else upload.marked_outage
    return shaped(uploads.Upload, upload, upload.origin, contents, duration=contents.seconds, outage=outage)
