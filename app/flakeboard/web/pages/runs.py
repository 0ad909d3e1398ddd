"""Runs, the correction of their uploads, and pull requests."""

from dataclasses import fields
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Field

from flakeboard.domain.access.callers import Need
from flakeboard.domain.edits import ClashError, FormEdit
from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.domain.findings import Standing
from flakeboard.domain.origin import Env
from flakeboard.domain.parameters import CORRECTABLE
from flakeboard.domain.weeks import midnight
from flakeboard.services.pull_requests import judge_pull_request
from flakeboard.services.runs import correct_uploads, get_run, get_upload, mark_outage
from flakeboard.services.views.run_lists import Cost, Counted, Flakes, browse_runs
from flakeboard.services.views.runs import list_skips, report_run
from flakeboard.store.results.runs import RunFilter
from flakeboard.web.api._judgements import show_pull_request
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.errors import status_of
from flakeboard.web.pages._inputs import Number, PagedQuery, Seen, Words
from flakeboard.web.paths import PROJECT_PAGES, run_page
from flakeboard.web.rendering.templating import render, see_other

RUNS_A_PAGE = 50
SIGNATURES_A_PAGE = 20
SKIPS_A_PAGE = 100

router = APIRouter(prefix=PROJECT_PAGES)


class RunsQuery(PagedQuery):
    env: Env | None = None
    branch: Words = ""
    commit: Words = ""
    failed: bool = False
    flakes: Flakes | None = None
    day: date | None = Field(None, lt=date.max)
    since: date | None = None
    until: date | None = Field(None, lt=date.max)
    window: bool = False
    outages: bool | None = None
    test: Number | None = None
    case: Number | None = None
    cost: Cost | None = None
    standing: Standing | None = None
    signature: Number | None = None
    pull_request: Number | None = None
    uploads: str = Field("", pattern=r"^([0-9]{1,9}(,[0-9]{1,9}){0,999})?$")
    deleted: bool = False  # no filter: the page follows the deletion of a run


class RunQuery(PagedQuery):
    test: Number | None = None
    corrected: bool = False


class Correction(BaseModel):
    env: str = ""
    branch: str = ""
    commit: str = ""
    variant: str = ""
    whole_run: bool = False


@router.get("/runs")
def runs_page(
    request: Request, backend: UsesBackend, project: NamedProject, query: Annotated[RunsQuery, Query()]
) -> Response:
    wanted = RunFilter(
        env=query.env,
        branch=query.branch,
        commit=query.commit,
        with_failures=query.failed,
        day=query.day,
        since=midnight(query.since) if query.since else None,
        before=midnight(query.until + timedelta(days=1)) if query.until else None,
        signature=query.signature,
        pull_request=query.pull_request,
        uploads=tuple(int(upload) for upload in query.uploads.split(",") if upload),
    )
    counted = Counted(**{each.name: getattr(query, each.name) for each in fields(Counted)})
    listing = browse_runs(backend, project, wanted, counted, RUNS_A_PAGE, query.offset(RUNS_A_PAGE))
    return render(request, "runs/list.html", query=query, listing=listing, page_size=RUNS_A_PAGE)


@router.get("/runs/{run_id}")
def one_run_page(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    run_id: Id,
    query: Annotated[RunQuery, Query()],
) -> Response:
    report = report_run(
        backend, project, run_id, query.test, SIGNATURES_A_PAGE, query.offset(SIGNATURES_A_PAGE)
    )
    return render(
        request,
        "runs/run.html",
        report=report,
        corrected=query.corrected,
        page=query.page,
        page_size=SIGNATURES_A_PAGE,
    )


@router.get("/runs/{run_id}/skipped")
def skipped_page(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    run_id: Id,
    query: Annotated[PagedQuery, Query()],
) -> Response:
    run, skips = list_skips(backend, project, run_id, SKIPS_A_PAGE, query.offset(SKIPS_A_PAGE))
    return render(request, "runs/skipped.html", run=run, skips=skips, page=query.page, page_size=SKIPS_A_PAGE)


@router.post("/uploads/{upload_id}/outage")
def rule_on_outage(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    upload_id: Id,
    outage: Annotated[bool | None, Form()] = None,
) -> Response:
    mark_outage(backend, project, upload_id, outage)
    return see_other(request, run_page(project.name, get_upload(backend, project, upload_id).upload.run))


@router.get("/uploads/{upload_id}/correct")
@needs(Need.WRITE)
def correction_page(request: Request, backend: UsesBackend, project: NamedProject, upload_id: Id) -> Response:
    current = _correctable(backend, project, upload_id)
    return _correction_form(
        request, backend, project, upload_id, FormEdit(current, current | {"whole_run": True})
    )


@router.post("/uploads/{upload_id}/correct")
def correct(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    upload_id: Id,
    form: Annotated[Correction, Form()],
    seen: Seen,
) -> Response:
    run = get_run(backend, project, get_upload(backend, project, upload_id).upload.run)
    edit = FormEdit(seen, form.model_dump())
    try:
        with backend.editing(project):
            current = _correctable(backend, project, upload_id)
            changes = edit.changes(current)
            # The variant is what tells a run's uploads apart.
            shared = {name: value for name, value in changes.items() if name != "variant"}
            others = {stored.upload.id: shared for stored in run.uploads if form.whole_run}
            correct_uploads(backend, project, others | {upload_id: changes})
    except (InvalidError, ClashError) as error:
        return _correction_form(request, backend, project, upload_id, edit.rebased(current), error)
    moved_to = get_upload(backend, project, upload_id).upload.run
    return see_other(request, f"{run_page(project.name, moved_to)}?corrected=true")


def _correctable(backend: UsesBackend, project: NamedProject, upload_id: int) -> dict[str, str]:
    origin = get_upload(backend, project, upload_id).upload.origin
    return {name: getattr(origin, name) or "" for name in CORRECTABLE}


def _correction_form(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    upload_id: int,
    edit: FormEdit,
    refusal: FlakeboardError | None = None,
) -> Response:
    run = get_run(backend, project, get_upload(backend, project, upload_id).upload.run)
    status = status_of(refusal) if refusal else 200
    return render(request, "runs/correct.html", status, run=run, upload=upload_id, edit=edit, refusal=refusal)


@router.get("/pull-requests/{number}")
def pull_request_page(request: Request, backend: UsesBackend, project: NamedProject, number: Id) -> Response:
    push = judge_pull_request(backend, project, number)
    pull_request = show_pull_request(backend, project, number, push)
    return render(request, "pull_request.html", pull_request=pull_request, uploads=push.uploads)
