"""A person's own password, sign-ins and personal tokens."""

import shlex

from fastapi import APIRouter, Request, Response

from flakeboard.domain.access.accounts import MIN_PASSWORD, Account
from flakeboard.domain.access.errors import ThrottledError
from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.services.access import links, signing_in, tokens
from flakeboard.services.backend import Backend
from flakeboard.web.dependencies import Calling, Id, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.pages._access import (
    HASHES,
    MAX_FORM_BYTES,
    FromDevice,
    OwnAccount,
    Typed,
    form_page,
    signed_in,
)
from flakeboard.web.templating import see_other, server_address
from flakeboard.web.user_agents import describe_browser

router = APIRouter(prefix="/account", max_body_size=MAX_FORM_BYTES)


@router.get("")
@needs(Need.ACCOUNT)
def account_page(request: Request, backend: UsesBackend, account: OwnAccount) -> Response:
    return _page(request, backend, account)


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
    ended = links.awaiting_links_of(backend, account)
    try:
        secret = signing_in.change_password(backend, account, current, password, device)
    except (InvalidError, ThrottledError) as error:
        return _page(request, backend, account, error)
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


def _page(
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
        awaiting_links=links.awaiting_links_of(backend, account),
        shortest=MIN_PASSWORD,
    )
