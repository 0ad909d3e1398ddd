from collections.abc import Iterator, Mapping, Sequence

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from flakeboard.domain.errors import ConflictError, FlakeboardError, InvalidError
from flakeboard.domain.parameters import parse_origin
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.services.dropped_files import (
    BadFilesError,
    Receipt,
    RunGrouping,
    SeveralReportsError,
    store_files,
)
from flakeboard.services.projects import list_projects, stored_name
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.errors import status_of
from flakeboard.web.pages._commands import EXAMPLE_PROJECT, upload_commands
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.rendering.templating import render
from flakeboard.web.upload_queue import UploadBody, UploadQueue

_PARAMETERS = ("env", "commit", "branch", "variant", "url")

router = APIRouter()


class _NameInUseError(ConflictError):
    pass


@router.get("/upload")
def new_project_form(request: Request) -> Response:
    return _page(request, None, {})


@router.get(PROJECT_PAGES + "/upload")
def upload_form(request: Request, project: NamedProject) -> Response:
    return _page(request, project, {})


@router.post("/upload")
async def upload_to_new_project(request: Request, backend: UsesBackend) -> Response:
    return await _take(request, backend, None)


@router.post(PROJECT_PAGES + "/upload")
async def upload_to_project(request: Request, backend: UsesBackend, project: NamedProject) -> Response:
    return await _take(request, backend, project)


async def _take(request: Request, backend: Backend, project: Project | None) -> Response:
    typed: dict[str, str] = {}
    receipts: list[Receipt] = []

    def store(body: UploadBody) -> None:
        typed.update(body.fields)
        typed["project"] = project.name if project else _name_of_new_project(backend, body.fields)
        # They are added one at a time, so a refusal half way still shows what was stored before it.
        receipts.extend(_store(backend, typed["project"], body))

    queue: UploadQueue = request.app.state.upload_queue
    try:
        await queue.take(request, store)
    except FlakeboardError as error:
        return await to_thread.run_sync(_page, request, project, typed, receipts, error)
    return await to_thread.run_sync(_page, request, project, typed, receipts)


def _name_of_new_project(backend: Backend, fields: Mapping[str, str]) -> str:
    """The project to upload to. An existing name is refused until the person confirms it."""
    typed = fields.get("project", "").strip()
    name = stored_name(backend, typed)
    if fields.get("add_to") != typed and any(each.name == name for each in list_projects(backend)):
        raise _NameInUseError(f"There is already a project called {name}. Choose another name, or add to it.")
    return name


def _store(backend: Backend, project: str, body: UploadBody) -> Iterator[Receipt]:
    if not body.fields.get("env"):
        raise InvalidError("Choose where the tests ran: in CI or locally.")
    origin = parse_origin({name: body.fields.get(name) for name in _PARAMETERS})
    each = body.fields.get("each")
    split = None if each is None else RunGrouping(each) if each in list(RunGrouping) else RunGrouping.FOLDER
    return store_files(backend, project, origin, body.files, split)


def _page(
    request: Request,
    project: Project | None,
    typed: Mapping[str, str],
    receipts: Sequence[Receipt] = (),
    refusal: FlakeboardError | None = None,
) -> Response:
    return render(
        request,
        "upload.html",
        status_code=status_of(refusal) if refusal else 200,
        typed=typed,
        receipts=receipts,
        faults=refusal.faults if isinstance(refusal, BadFilesError) else [str(refusal)] if refusal else [],
        asks_about_several=isinstance(refusal, SeveralReportsError),
        name_in_use=isinstance(refusal, _NameInUseError),
        commands=upload_commands(request, project.name if project else EXAMPLE_PROJECT),
    )
