"""Guards an open server: it answers only its own machine's people, and no other site's pages."""

import ipaddress
from urllib.parse import urlsplit

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flakeboard.web.errors import refusal

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, answer = Request(scope), self.app
        if _is_from_afar(request):
            # Plain text: a page would show the names of the projects.
            answer = PlainTextResponse("This server has no accounts, so it answers only as localhost.", 403)
        elif _is_cross_site_write(request):
            detail = "Another site's page cannot change anything here. Use Flakeboard's own pages."
            answer = await run_in_threadpool(refusal, request, 403, detail)
        await answer(scope, receive, send_with_headers)


def _is_from_afar(request: Request) -> bool:
    """A foreign host name means DNS rebinding or a proxy; either would open the server to strangers."""
    try:
        host = urlsplit("//" + request.headers.get("host", "")).hostname or ""
    except ValueError:
        return True
    return not is_loopback(host) or any(header in request.headers for header in _PROXY_HEADERS)


def _is_cross_site_write(request: Request) -> bool:
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return False
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Older browsers send only Origin, and programs send neither.
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
