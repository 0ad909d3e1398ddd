"""Bounds what requests can make the server hold. Uploads and CODEOWNERS have larger limits."""

from dataclasses import dataclass

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_REQUESTS_AT_ONCE = 500
MOST_BODY_BYTES = 4_000_000
RETRY_AFTER_SECONDS = 5
_BODY_LIMIT = "flakeboard.body_limit"


@dataclass(slots=True)
class _BodyLimit:
    """An object, so that copies of the scope share it."""

    most_bytes: int | None


def lift_body_limit(scope: Scope, most_bytes: int | None = None) -> None:
    """Call it before the body is read. None is for a route that counts the bytes itself."""
    scope[_BODY_LIMIT].most_bytes = most_bytes


class LoadLimits:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._under_way = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
        elif self._under_way >= MOST_REQUESTS_AT_ONCE:
            await _overloaded()(scope, receive, send)
        else:
            self._under_way += 1
            try:
                await self.app(scope, _limited(scope, receive), send)
            finally:
                self._under_way -= 1


def _limited(scope: Scope, receive: Receive) -> Receive:
    scope[_BODY_LIMIT] = limit = _BodyLimit(MOST_BODY_BYTES)
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if limit.most_bytes is not None and received > limit.most_bytes:
            # FastAPI turns any other exception from a body into a 400.
            raise HTTPException(
                413, f"The body is larger than {limit.most_bytes:,} bytes. Send less at once."
            )
        return message

    return receive_within_limit


def _overloaded() -> JSONResponse:
    """Not a page: rendering one needs a thread and a query, and the server has run out of both."""
    detail = "The server has too many requests under way. Nothing was changed; try again shortly."
    problem = {"title": "Service Unavailable", "status": 503, "detail": detail}
    return JSONResponse(problem, 503, {"Retry-After": str(RETRY_AFTER_SECONDS)}, "application/problem+json")
