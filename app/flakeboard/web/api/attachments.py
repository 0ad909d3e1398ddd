from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from flakeboard.domain.access.callers import Need
from flakeboard.domain.attachments import OPAQUE
from flakeboard.domain.errors import InvalidError
from flakeboard.probe.reporting.attachment_paths import MAX_PATH_CHARS
from flakeboard.services import attachments
from flakeboard.web.api._shapes import shaped
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API
from flakeboard.web.upload_queue import UploadBody, UploadQueue
from flakeboard.wire import tests

router = APIRouter(prefix=PROJECT_API, tags=["attachments"])

_BYTES = {"content": {OPAQUE: {"schema": {"type": "string", "format": "binary"}}}}
# Should a browser ever take one for a page, it has no scripts and not our origin. The style is for the
# page that browsers put around a picture.
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("/uploads/{upload_id}/missing-attachments")
@needs(Need.UPLOAD)
def list_missing_attachments(
    backend: UsesBackend, project: NamedProject, upload_id: Id
) -> tests.MissingAttachments:
    """What is worth sending after an upload."""
    return shaped(tests.MissingAttachments, attachments.missing_attachments(backend, project, upload_id))


@router.put("/uploads/{upload_id}/attachments", openapi_extra={"requestBody": {"required": True, **_BYTES}})
@needs(Need.UPLOAD)
async def put_attachment(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    upload_id: Id,
    path: Annotated[str, Query(min_length=1, max_length=MAX_PATH_CHARS, description="As in the report.")],
) -> tests.Room:
    """Store the file for an `[[ATTACHMENT|path]]` of a failed attempt. A path keeps its first file."""

    def store(body: UploadBody) -> attachments.Room:
        if len(body.files) > 1:
            raise InvalidError("The form holds several files. Send each in a request of its own.")
        return attachments.attach(backend, project, upload_id, path, body.files[0][1])

    queue: UploadQueue = request.app.state.upload_queue
    return shaped(tests.Room, await queue.take(request, store))


@router.get("/attachments/{attachment_id}", response_class=StreamingResponse, responses={200: _BYTES})
def download_attachment(backend: UsesBackend, project: NamedProject, attachment_id: Id) -> StreamingResponse:
    """A browser shows PNG, JPEG, GIF and WebP, and saves anything else."""
    found = attachments.get_attachment(backend, project, attachment_id)
    how, name = "inline" if found.is_picture else "attachment", quote(found.download_name, safe="")
    headers = {
        # curl reads only the plain form, and browsers prefer the other.
        "Content-Disposition": f"{how}; filename=\"{name}\"; filename*=UTF-8''{name}",
        "Content-Length": str(found.size),
        "Content-Security-Policy": _SANDBOX,
    }
    content = attachments.content_of(backend, found)
    return StreamingResponse(content, media_type=found.media_type, headers=headers)
