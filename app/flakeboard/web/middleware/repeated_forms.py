"""A form that is sent twice, by a double click or a reload, is carried out once and answered alike.

Each form begins with a random `once` field, which `templating` puts there.
"""

import json
import zlib
from contextlib import suppress

from anyio import sleep, to_thread
from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flakeboard.domain.access.callers import OUTSIDER
from flakeboard.domain.errors import FlakeboardError, UnavailableError
from flakeboard.services.sent_forms import SentForm
from flakeboard.web.errors import refusal, status_of
from flakeboard.web.middleware.load_limits import MOST_BODY_BYTES
from flakeboard.web.pages.access._shared import MAX_FORM_BYTES
from flakeboard.web.rendering.templating import ONCE, caller_of, root_path

POLL_SECONDS = 0.1  # the first may be under way on another server


def mark_unsaved(request: Request) -> None:
    """Nothing was changed, so the same form may be sent again and is then answered afresh."""
    request.state.unsaved = True


class RepeatedForms:
    """It runs after `Guard`, so a repeat needs the same rights as the first."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _is_form(request := Request(scope, receive)):
            await self.app(scope, receive, send)
            return
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        if not body.startswith(f"{ONCE}=".encode()):
            await self.app(scope, receive_again, send)
            return
        sent = str(request.url).encode() + b" " + body
        form = SentForm(request.app.state.backend, sent, caller_of(request).actor)
        try:
            answer = await _earlier_answer(form) or await self._carry_out(form, scope, receive_again)
        except FlakeboardError as error:
            answer = await to_thread.run_sync(refusal, request, status_of(error), str(error))
        await answer(scope, receive, send)

    async def _carry_out(self, form: SentForm, scope: Scope, receive: Receive) -> Response:
        messages: list[Message] = []

        async def collect(message: Message) -> None:
            messages.append(message)

        try:
            await self.app(scope, receive, collect)
        except Exception:
            await to_thread.run_sync(form.withdraw)
            raise
        start, *parts = messages
        headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in start["headers"]]
        body = b"".join(part.get("body", b"") for part in parts)
        packed = zlib.compress(json.dumps([start["status"], headers]).encode() + b"\n" + body)
        with suppress(UnavailableError):  # the answer may hold the only copy of a secret, or of typed text
            if start["status"] < 400 and not getattr(Request(scope).state, "unsaved", False):
                await to_thread.run_sync(form.finish, packed)
            else:
                await to_thread.run_sync(form.withdraw)
        return _unpacked(packed)


def _is_form(request: Request) -> bool:
    """One past its limit is left to the route, which refuses it unread."""
    most = MAX_FORM_BYTES if caller_of(request) == OUTSIDER else MOST_BODY_BYTES
    length = request.headers.get("content-length", "")
    path = request.url.path.removeprefix(root_path(request))
    return (
        request.method == "POST"
        and request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        and not path.startswith("/api/")  # curl gives uploads this type
        and length.isdecimal()
        and int(length) <= most
    )


async def _earlier_answer(form: SentForm) -> Response | None:
    """None if this request is the first, and so must be carried out."""
    while not await to_thread.run_sync(form.begin):
        if packed := await to_thread.run_sync(form.first_answer):
            return _unpacked(packed)
        await sleep(POLL_SECONDS)
    return None


def _unpacked(packed: bytes) -> Response:
    head, _, body = zlib.decompress(packed).partition(b"\n")
    status, headers = json.loads(head)
    response = Response(body, status)
    response.raw_headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
    return response
