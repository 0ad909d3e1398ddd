from collections.abc import Iterable
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from flakeboard.domain.access.callers import Need
from flakeboard.domain.cases.editing import parse_mentions
from flakeboard.domain.findings import Verdict
from flakeboard.domain.parameters import MAX_NUMBER, parse_origin, parse_time
from flakeboard.domain.projects import check_project_name
from flakeboard.services.cases.edits import apply_fix_mentions
from flakeboard.services.imports import run_keys
from flakeboard.services.ingest import Ingested, ingest
from flakeboard.services.new_tests import compare_with_default_branch, keep_new_flakes
from flakeboard.services.tests import findings_since
from flakeboard.services.views.overview import report_project
from flakeboard.web.api._shapes import shaped
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import AnalysedProject, Id, NamedProject, UsesBackend, analysed
from flakeboard.web.ignored_parameters import unknown_parameter
from flakeboard.web.paths import PROJECT_API, case_page, run_page, test_page
from flakeboard.web.upload_queue import UploadBody, UploadQueue
from flakeboard.wire.pull_requests import NewFlakes, NewTests
from flakeboard.wire.tests import TestReference
from flakeboard.wire.uploads import (
    CostliestFlakes,
    CostlyFlake,
    NewFinding,
    NewFindings,
    RunKeys,
    UploadReceipt,
)

router = APIRouter(prefix=PROJECT_API, tags=["uploads"])

_FILE = {"type": "string", "format": "binary"}
_REQUEST_BODY = {
    "required": True,
    "description": "A JUnit XML report (raw, gzip, zip or tar.gz, told by its bytes), or a form of them.",
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "additionalProperties": _FILE}},
    },
}

MOST_SHOWN = 100


class UploadParameters(BaseModel):
    """All text, so that an empty value can mean unknown."""

    env: str = Field("", description="Required: `ci` or `local`.")
    commit: str = Field("", description="The commit that was checked out.")
    head_commit: str = Field("", description="The author's commit, where CI tested a merge of it.")
    branch: str = Field("", description="The branch; for a pull request, its source.")
    default_branch: str = Field("", description="The repository's default branch.")
    dirty: str = Field("", description="`true` if the working tree differed from the commit, or `false`.")
    tree: str = Field("", description="A hash of the working tree's content.")
    trigger: str = Field("", description="`push`, `pull_request`, `merge_queue` or `schedule`.")
    pull_request: str = Field("", description="The pull request's number.")
    ancestors: str = Field("", description="Recent ancestors of the commit, newest first, comma-separated.")
    merged_pull_requests: str = Field("", description="Numbers of those that these commits merged.")
    fixes: str = Field("", description="`CASE:COMMIT:UNIX_TIME` for those that say “Fixes flake CASE”.")
    run: str = Field("", description="A key that joins shards into one run.")
    run_attempt: str = Field("", description="From 1. A re-run of a job is a run of its own.")
    shard: str = Field("", description="A label for this part of the run.")
    job: str = Field("", description="Without `run_attempt`, a shard under a new job id is a re-run.")
    variant: str = Field("", description="OS, runtime, browser: whatever may change an outcome.")
    host: str = Field("", description="The machine. By default, what the report says.")
    url: str = Field("", description="A link to the CI job.")
    started_at: str = Field(
        "", description="ISO 8601; UTC unless it has an offset. By default, the report's."
    )
    ended_at: str = Field("", description="Dates the run if neither `started_at` nor a report does.")
    seed: str = Field("", description="The seed, if the order of the tests was shuffled.")
    load: str = Field("", description="The share of the machine's CPU time that others took, 0 to 1.")
    imported: str = Field("", description="`true` if the reports are a past run's artifact.")
    strip_repeats: bool = Field(False, description="Read pytest-repeat's `[1-3]` as repeats of one test.")
    cached: bool = Field(
        False, description="The run wrote none of these reports: its tool left them as they were."
    )
    dry_run: bool = Field(False, description="Answer 200 with what the reports hold, and store nothing.")


@router.post(
    "/uploads",
    status_code=201,
    responses={200: {"model": UploadReceipt, "description": "A duplicate or a dry run: nothing was written"}},
    openapi_extra={"requestBody": _REQUEST_BODY},
)
@needs(Need.UPLOAD)
async def upload_reports(
    request: Request,
    response: Response,
    backend: UsesBackend,
    project: str,
    parameters: Annotated[UploadParameters, Query()],
) -> UploadReceipt:
    """Store reports as one upload, whole or not at all. The first upload creates the project."""
    check_project_name(project)
    origin = parse_origin(parameters.model_dump())
    ended_at = parse_time("ended_at", parameters.ended_at)
    mentions = parse_mentions(parameters.fixes, project)

    def store(body: UploadBody) -> Ingested:
        ignored = [*_unknown_parameters(request.query_params), *_misplaced_parameters(body.fields)]
        ingested = ingest(
            backend,
            project,
            origin,
            body.files,
            dry_run=parameters.dry_run,
            strip_repeats=parameters.strip_repeats,
            ended_at=ended_at,
            is_cached=parameters.cached,
            warnings=ignored[:10],
        )
        if mentions and not parameters.dry_run:
            apply_fix_mentions(backend, project, mentions, origin)
        return ingested

    queue: UploadQueue = request.app.state.upload_queue
    result = await queue.take(request, store)
    if result.duplicate or parameters.dry_run:
        response.status_code = 200
    page = run_page(project, result.run) if result.run else None
    return shaped(
        UploadReceipt, result, result.contents, id=result.upload, duration=result.contents.seconds, page=page
    )


def _unknown_parameters(names: Iterable[str]) -> Iterable[str]:
    """Not refused: a newer client may send more than this server knows."""
    known = UploadParameters.model_fields
    return (unknown_parameter(name, known) for name in names if name not in known)


def _misplaced_parameters(fields: Iterable[str]) -> Iterable[str]:
    for name in fields:
        yield f"The form field {name[:40]!r} is not a file, and was ignored. Parameters go in the URL."


@router.get("/findings/new")
@needs(Need.UPLOAD)
async def list_new_findings(
    backend: UsesBackend,
    project: NamedProject,
    since_upload: Annotated[int, Query(ge=1, le=MAX_NUMBER, description="An upload's id.")],
    complete: Annotated[bool, Query(description="False waits only for what the gate needs.")] = True,
) -> NewFindings:
    """The findings that appeared with that upload or after it, and still hold."""
    project = await analysed(backend, project, None if complete else since_upload)
    found = await to_thread.run_sync(findings_since, backend, project, since_upload, MOST_SHOWN)
    items = [
        shaped(NewFinding, finding, test.names, page=test_page(project.name, test.id))
        for test, finding in found.items
    ]
    return NewFindings(items, found.total)


@router.get("/run-keys")
@needs(Need.UPLOAD)
def list_run_keys(backend: UsesBackend, project: str) -> RunKeys:
    """The CI runs that are stored, for an import to carry on from. Empty before the first upload."""
    return RunKeys(run_keys(backend, project))


@router.get("/findings/costliest")
@needs(Need.UPLOAD)
def list_costliest_flakes(backend: UsesBackend, project: AnalysedProject) -> CostliestFlakes:
    """Those that the overview shows."""
    report = report_project(backend, project)
    items = [
        shaped(
            CostlyFlake,
            test.names,
            test.assessment,
            test.assessment.impact,
            test=test.id,
            page=case_page(project.name, test.case) if test.case else test_page(project.name, test.id),
        )
        for test in report.costliest
    ]
    return CostliestFlakes(items, report.verdicts.get(Verdict.FLAKY, 0))


@router.get("/uploads/{upload_id}/new-tests")
@needs(Need.UPLOAD)
def list_new_tests(backend: UsesBackend, project: AnalysedProject, upload_id: Id) -> NewTests:
    """The upload's tests that the default branch has not run, and those that are known to flake."""
    found = compare_with_default_branch(backend, project, upload_id)
    new, known = ([shaped(TestReference, t, t.names) for t in its] for its in (found.new, found.known_flaky))
    return NewTests(found.compared, found.default_branch, found.base, new, known)


@router.put("/uploads/{upload_id}/new-flakes", status_code=204)
@needs(Need.UPLOAD)
def set_new_flakes(backend: UsesBackend, project: NamedProject, upload_id: Id, body: NewFlakes) -> None:
    """What repeating its new tests found, for the answer on its pull request. No flake rate changes."""
    keep_new_flakes(backend, project, upload_id, body.items)
