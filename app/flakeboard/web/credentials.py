"""Where credentials are in a request: a bearer token, a proxy's header or the sign-in cookie."""

from fastapi import Request, Response

from flakeboard.domain.access.accounts import SIGN_IN_LIFE
from flakeboard.domain.access.callers import OUTSIDER, Caller
from flakeboard.domain.access.errors import ForbiddenError
from flakeboard.domain.access.secrets import TOKEN_PREFIX
from flakeboard.services.access import identification
from flakeboard.services.backend import Backend
from flakeboard.web.templating import root_path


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
