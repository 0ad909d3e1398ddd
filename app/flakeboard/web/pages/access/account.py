"""A person's own password, sign-ins and personal tokens, and the approval of `flakeboard login`."""

import shlex
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from flakeboard.domain.access.accounts import MIN_PASSWORD, Account, Role
from flakeboard.domain.access.callers import Need, ThrottledError
from flakeboard.domain.access.tokens import MAX_TOKEN_NAME, PERSONAL_TOKEN_LIFE, Scope
from flakeboard.domain.errors import ConflictError, FlakeboardError, InvalidError
from flakeboard.services.access import accounts, signing_in, tokens
from flakeboard.services.access.tokens import approve_login
from flakeboard.services.backend import Backend
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Calling, Id, UsesBackend
from flakeboard.web.pages.access._shared import (
    HASHES,
    MAX_FORM_BYTES,
    FromDevice,
    OwnAccount,
    Typed,
    form_page,
    signed_in,
)
from flakeboard.web.rendering.templating import see_other, server_address

router = APIRouter(prefix="/account", max_body_size=MAX_FORM_BYTES)

Digest = Annotated[str, Query(pattern=r"^[0-9a-f]{64}$")]
Machine = Annotated[str, Query(max_length=MAX_TOKEN_NAME)]

# Checked in order, since each browser's User-Agent also names those after it.
_BROWSERS = {"Edg": "Edge", "OPR/": "Opera", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = {
    "Android": "Android",
    "iPhone": "iOS",
    "iPad": "iOS",
    "CrOS": "ChromeOS",
    "Windows": "Windows",
    "Mac OS": "macOS",
    "Linux": "Linux",
}


@router.get("")
@needs(Need.ACCOUNT)
def account_page(request: Request, backend: UsesBackend, account: OwnAccount) -> Response:
    return _account_form(request, backend, account)


@router.post("", dependencies=HASHES)
@needs(Need.ACCOUNT)
def change_password(
    request: Request,
    backend: UsesBackend,
    account: OwnAccount,
    device: FromDevice,
    current: Typed = "",
    password: Typed = "",
) -> Response:
    ended = accounts.awaiting_links_of(backend, account)
    try:
        secret = signing_in.change_password(backend, account, current, password, device)
    except (InvalidError, ThrottledError) as error:
        return _account_form(request, backend, account, error)
    return signed_in(request, secret, "/account?changed=true" + ("&links=ended" if ended else ""))


@router.post("/sign-ins/end-others")
@needs(Need.ACCOUNT)
def end_other_sign_ins(
    request: Request, backend: UsesBackend, account: OwnAccount, caller: Calling
) -> Response:
    signing_in.end_other_sign_ins(backend, account, caller.sign_in)
    return see_other(request, "/account")


@router.post("/sign-ins/{sign_in_id}/end")
@needs(Need.ACCOUNT)
def end_sign_in(request: Request, backend: UsesBackend, account: OwnAccount, sign_in_id: Id) -> Response:
    signing_in.end_sign_in(backend, account, sign_in_id)
    return see_other(request, "/account")


@router.post("/tokens/{token_id}/revoke")
@needs(Need.ACCOUNT)
def revoke_own_token(request: Request, backend: UsesBackend, account: OwnAccount, token_id: Id) -> Response:
    tokens.revoke_token(backend, token_id, account.name, account_id=account.id)
    return see_other(request, "/account")


def _account_form(
    request: Request, backend: Backend, account: Account, refusal: FlakeboardError | None = None
) -> Response:
    return form_page(
        request,
        "account",
        refusal,
        account=account,
        sign_ins=[(s, describe_browser(s.user_agent)) for s in signing_in.list_sign_ins(backend, account)],
        tokens=tokens.list_tokens(backend, account_id=account.id),
        login_command=shlex.join(["flakeboard", "login", "--server", server_address(request)]),
        changed="changed" in request.query_params,
        links_ended="links" in request.query_params,
        awaiting_links=accounts.awaiting_links_of(backend, account),
        shortest=MIN_PASSWORD,
    )


async def _scope(account: OwnAccount, triage: bool = False) -> Scope:
    """A `write` token never does more than its owner's role allows at the time."""
    if account.role is Role.VIEWER and not triage:
        raise HTTPException(
            403, "You are a viewer, so you cannot upload. To read, run `flakeboard login --triage`."
        )
    return Scope.WRITE if triage else Scope.UPLOAD


AskedScope = Annotated[Scope, Depends(_scope)]


@router.get("/login")
@needs(Need.ACCOUNT)
def login_page(request: Request, scope: AskedScope, digest: Digest, machine: Machine) -> Response:
    return _login_form(request, machine, scope)


@router.post("/login")
@needs(Need.ACCOUNT)
def approve(
    request: Request,
    backend: UsesBackend,
    account: OwnAccount,
    scope: AskedScope,
    digest: Digest,
    machine: Machine,
    code: Typed = "",
) -> Response:
    try:
        approve_login(backend, account, digest, machine, code, scope)
    except (InvalidError, ConflictError) as error:
        return _login_form(request, machine, scope, error)
    return _login_form(request, machine, scope, approved=True)


def _login_form(
    request: Request,
    machine: str,
    scope: Scope,
    refusal: FlakeboardError | None = None,
    *,
    approved: bool = False,
) -> Response:
    days = PERSONAL_TOKEN_LIFE.days
    return form_page(request, "login", refusal, machine=machine, scope=scope, approved=approved, days=days)


def describe_browser(user_agent: str) -> str:
    browser, system = (
        next((name for sign, name in names.items() if sign in user_agent), None)
        for names in (_BROWSERS, _SYSTEMS)
    )
    return f"{browser} on {system}" if browser and system else browser or user_agent[:40] or "Unknown"
