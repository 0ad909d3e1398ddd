"""The one place that decides who gets in. `Guard` runs before routing, so before any body is read.

A `GET` needs a viewer, or a `read` token of the `{project}` in its path. Any other method needs a member, or
a `write` token. A route that differs says so with `needs`, and is listed in tests/access/test_every_route.py.
"""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote, urlencode

from fastapi import FastAPI, Request, Response
from fastapi.routing import RouteContext, iter_route_contexts
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Match
from starlette.types import ASGIApp, Receive, Scope, Send

from flakeboard.domain.access.accounts import SIGN_IN_LIFE
from flakeboard.domain.access.callers import (
    OUTSIDER,
    SOLE_USER,
    Caller,
    ForbiddenError,
    Need,
    UnidentifiedError,
    authorise,
)
from flakeboard.domain.access.tokens import TOKEN_PREFIX
from flakeboard.domain.errors import FlakeboardError, UnavailableError
from flakeboard.services.access import identification
from flakeboard.services.access.identification import accounts_exist
from flakeboard.services.backend import Backend
from flakeboard.services.projects import stored_name
from flakeboard.web.errors import refusal, status_of
from flakeboard.web.middleware import proxies
from flakeboard.web.rendering.templating import root_path, see_other

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

_MARKS: dict[object, Need] = {}

_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_ONLY_AS_LOCALHOST = (
    "This server has no accounts, so it answers only as localhost. To share it, set FLAKEBOARD_AUTH=required."
)
_CROSS_SITE = "Another site's page cannot change anything here. Use Flakeboard's own pages."
_SIGNED_OUT = "You are no longer signed in, so nothing was changed. Sign in, and do it again."


def needs(need: Need) -> Callable[[Endpoint], Endpoint]:
    """Goes between a route's decorator and its function."""

    def mark(endpoint: Endpoint) -> Endpoint:
        _MARKS[endpoint] = need
        return endpoint

    return mark


def marked_need(endpoint: object) -> Need | None:
    return _MARKS.get(endpoint)


def identify(request: Request, backend: Backend, *, from_trusted_proxy: bool) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    header = backend.settings.sso_header if from_trusted_proxy else None
    vouched_for = [name for name in request.headers.getlist(header) if name] if header else []
    # A single-sign-on proxy may send a bearer token of its own along with its header.
    if token and (token.startswith(TOKEN_PREFIX) or not vouched_for):
        return identification.by_token(backend, token)
    if len(vouched_for) > 1:
        raise ForbiddenError(f"{header} came more than once. The proxy must replace it, not add to it.")
    if vouched_for:
        return identification.by_proxy(backend, vouched_for[0])
    secret = request.cookies.get(_cookie_name(request))
    return identification.by_cookie(backend, secret) if secret else OUTSIDER


def set_sign_in_cookie(request: Request, response: Response, secret: str | None) -> Response:
    """None removes it."""
    response.set_cookie(
        _cookie_name(request),
        secret or "",
        max_age=int(SIGN_IN_LIFE.total_seconds()) if secret else 0,
        path=root_path(request) or "/",
        secure=request.scope["scheme"] == "https",
        httponly=True,
        samesite="lax",  # so that a link from a chat or a CI log arrives signed in
    )
    return response


def _cookie_name(request: Request) -> str:
    """With a prefix, browsers let no plain HTTP page set it, and with `__Host-` no sibling domain either."""
    if request.scope["scheme"] != "https":
        return "flakeboard"
    return "__Secure-flakeboard" if root_path(request) else "__Host-flakeboard"


class AuthMode:
    """Whether the server asks for credentials. Once it does, it goes on doing so until it is restarted."""

    def __init__(self, backend: Backend, *, exposed: bool) -> None:
        self._backend = backend
        self.known_closed = (
            exposed or backend.settings.auth == "required" or bool(backend.settings.sso_header)
        )

    def is_closed(self) -> bool:
        if not self.known_closed and accounts_exist(self._backend):
            self.known_closed = True
        return self.known_closed


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif scope["type"] == "http":
            request = Request(scope)
            if root := proxies.sub_path(request.app.state.backend.settings):
                proxies.add_root_path(scope, root)
            stop = None if _is_plainly_public(request) else await run_in_threadpool(_stop, request)
            await (stop or self.app)(scope, receive, send)


def mark_of(app: FastAPI, route: RouteContext) -> Need | None:
    if route.path == "/static":
        return Need.PUBLIC
    return Need.ANY_READER if route.path == app.openapi_url else marked_need(route.endpoint)


def _is_plainly_public(request: Request) -> bool:
    """These need no database here, so they still answer when it is down."""
    path = _path(request)
    return (
        (path == "/healthz" or path.startswith("/static/"))
        and request.method in _READING_METHODS
        and (request.app.state.auth_mode.known_closed or not proxies.is_remote_request(request))
    )


def _stop(request: Request) -> Response | None:
    """The answer to a request that may go no further."""
    mark, project = _destination(request)
    writes = request.method not in _READING_METHODS
    try:
        if request.app.state.auth_mode.is_closed():
            request.state.caller = _identified(request, mark)
        elif proxies.is_remote_request(request):
            return PlainTextResponse(_ONLY_AS_LOCALHOST, 403)
        else:
            request.state.caller = SOLE_USER
        if writes and _is_cross_site(request):
            raise ForbiddenError(_CROSS_SITE)
        token = request.state.caller.token
        if project and token and token.project not in (None, project):  # perhaps in another letter case
            project = stored_name(request.app.state.backend, project)
        authorise(request.state.caller, mark, writes=writes, project=project)
    except UnidentifiedError as error:
        return _ask_for_credentials(request, error)
    except FlakeboardError as error:
        return refusal(request, status_of(error) if isinstance(error, UnavailableError) else 403, str(error))
    return None


def _destination(request: Request) -> tuple[Need | None, str | None]:
    """The mark of the route that the router will choose, and the project in its path."""
    wrong_method: tuple[Need | None, str | None] | None = None
    for route in iter_route_contexts(request.app.routes):
        match, found = route.matches(request.scope)
        if match is not Match.NONE:
            destination = mark_of(request.app, route), found["path_params"].get("project")
            if match is Match.FULL:
                return destination
            wrong_method = wrong_method or destination
    # No such route. Only callers who may read get the 404.
    return wrong_method or (Need.ANY_READER, None)


def _identified(request: Request, mark: Need | None) -> Caller:
    backend: Backend = request.app.state.backend
    trusted = proxies.is_from_trusted_proxy(request.scope, backend.settings)
    proxies.restore_address(request.scope, backend.settings, trusted=trusted)
    try:
        return identify(request, backend, from_trusted_proxy=trusted)
    except (UnidentifiedError, ForbiddenError):
        if mark is Need.PUBLIC:
            return OUTSIDER
        raise


def _is_cross_site(request: Request) -> bool:
    headers = Headers(scope=request.scope)  # read anew, for the host that people use
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Over plain HTTP browsers send only Origin, and programs send neither.
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _ask_for_credentials(request: Request, error: UnidentifiedError) -> Response:
    path, challenge = _path(request), {"WWW-Authenticate": "Bearer"}
    has_token = request.headers.get("authorization", "").lower().startswith("bearer")
    if has_token or path.startswith(("/api/", "/metrics", request.app.openapi_url)):
        return refusal(request, 401, str(error), challenge)
    if "hx-request" in request.headers:
        # Loading the whole page again leads to the sign-in, and from there back to it.
        return refusal(request, 401, _SIGNED_OUT, challenge | {"HX-Refresh": "true"})
    if request.method not in _READING_METHODS:
        return refusal(request, 401, _SIGNED_OUT, challenge)
    query = request.scope["query_string"].decode("latin-1")
    wanted = quote(path) + (f"?{query}" if query else "")
    return see_other(request, "/sign-in" + ("" if wanted == "/" else "?" + urlencode({"next": wanted})))


def _path(request: Request) -> str:
    return str(request.scope["path"]).removeprefix(root_path(request)) or "/"
