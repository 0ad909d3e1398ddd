"""What the pages about accounts and tokens share."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Form, Request, Response

from flakeboard.domain.access.accounts import Account, Device
from flakeboard.domain.access.callers import ThrottledError
from flakeboard.domain.errors import FlakeboardError, NotFoundError
from flakeboard.web.auth import set_sign_in_cookie
from flakeboard.web.dependencies import Calling
from flakeboard.web.errors import status_of
from flakeboard.web.rendering.templating import render, see_other

MAX_FORM_BYTES = 32_000  # outsiders can send some of these forms
_MAX_USER_AGENT = 300

Typed = Annotated[str, Form()]


async def _device(request: Request) -> Device:
    address = request.client.host if request.client else "unknown"
    return Device(address, request.headers.get("user-agent", "")[:_MAX_USER_AGENT])


FromDevice = Annotated[Device, Depends(_device)]


async def _own_account(caller: Calling) -> Account:
    if caller.person is None:
        raise NotFoundError("This server is open, so nobody has an account or needs one.")
    return caller.person


OwnAccount = Annotated[Account, Depends(_own_account)]


async def _turn_to_hash(request: Request) -> AsyncIterator[None]:
    async with request.app.state.hashing:
        yield


# For a route that hashes a password. The others wait without a thread, so a flood stalls no page.
HASHES = [Depends(_turn_to_hash, scope="function")]


def form_page(
    request: Request, template: str, refusal: FlakeboardError | None, **context: object
) -> Response:
    status = status_of(refusal) if refusal else 200
    page = render(request, f"access/{template}.html", status, refusal=str(refusal or ""), **context)
    if isinstance(refusal, ThrottledError):
        page.status_code = 429
        page.headers["Retry-After"] = str(refusal.seconds)
    return page


def signed_in(request: Request, secret: str, path: str = "/") -> Response:
    return set_sign_in_cookie(request, see_other(request, path), secret)
