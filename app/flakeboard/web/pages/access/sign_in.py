"""Signing in and out, and where one-time links lead: set-up, and choosing a password."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from flakeboard.domain.access.accounts import MIN_PASSWORD, Account
from flakeboard.domain.access.callers import Caller, Need, ThrottledError
from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.services.access import accounts, signing_in
from flakeboard.services.access.accounts import awaits_set_up
from flakeboard.services.backend import Backend
from flakeboard.web.auth import needs, set_sign_in_cookie
from flakeboard.web.dependencies import Calling, UsesBackend
from flakeboard.web.middleware.repeated_forms import mark_unsaved
from flakeboard.web.pages.access._shared import (
    HASHES,
    MAX_FORM_BYTES,
    FromDevice,
    Typed,
    form_page,
    signed_in,
)
from flakeboard.web.rendering.templating import see_other

router = APIRouter(max_body_size=MAX_FORM_BYTES)

# A browser reads `//host` and `/\host` as another site, and first drops tabs and line ends.
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
@needs(Need.PUBLIC)
def sign_in_page(
    request: Request, backend: UsesBackend, caller: Calling, wanted: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if caller.person or caller.open_server:
        return see_other(request, _local(wanted))
    return _page(request, backend, "", wanted)


@router.post("/sign-in", dependencies=HASHES)
@needs(Need.PUBLIC)
def sign_in(
    request: Request,
    backend: UsesBackend,
    device: FromDevice,
    name: Typed = "",
    password: Typed = "",
    wanted: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    try:
        return signed_in(request, signing_in.sign_in(backend, name, password, device), _local(wanted))
    except (InvalidError, ThrottledError) as error:
        return _page(request, backend, name, wanted, error)


@router.post("/sign-out")
@needs(Need.PUBLIC)
def sign_out(request: Request, backend: UsesBackend, caller: Calling) -> Response:
    if caller.person and caller.sign_in:
        signing_in.end_sign_in(backend, caller.person, caller.sign_in)
    else:
        mark_unsaved(request)  # or anybody could fill the database
    return set_sign_in_cookie(request, see_other(request, "/sign-in"), None)


def _local(path: str) -> str:
    return path if _LOCAL_PATH.fullmatch(path) else "/"


def _page(
    request: Request, backend: Backend, name: str, wanted: str, refusal: FlakeboardError | None = None
) -> Response:
    return form_page(
        request,
        "sign_in",
        refusal,
        name=name,
        wanted=_local(wanted),
        awaits_set_up=awaits_set_up(backend),
        single_sign_on=bool(backend.settings.sso_header),
    )


@router.get("/setup")
@needs(Need.PUBLIC)
def set_up_page(request: Request, backend: UsesBackend, caller: Calling, code: str = "") -> Response:
    accounts.check_set_up_code(backend, None if caller.open_server else code)
    return _set_up_page(request, caller, code, "")


@router.post("/setup", dependencies=HASHES)
@needs(Need.PUBLIC)
def create_first_admin(
    request: Request,
    backend: UsesBackend,
    caller: Calling,
    device: FromDevice,
    code: Typed = "",
    name: Typed = "",
    password: Typed = "",
) -> Response:
    proof = None if caller.open_server else code
    accounts.check_set_up_code(backend, proof)
    if vouched_for := _vouched_for(caller):
        accounts.set_up_by_proxy(backend, proof, vouched_for)
        return see_other(request, "/people")
    try:
        return signed_in(request, accounts.set_up(backend, proof, name, password, device), "/people")
    except InvalidError as error:
        return _set_up_page(request, caller, code, name, error)


@router.get("/password")
@needs(Need.PUBLIC)
def password_page(request: Request, backend: UsesBackend, code: str = "") -> Response:
    return _password_page(request, accounts.invitee(backend, code), code)


@router.post("/password", dependencies=HASHES)
@needs(Need.PUBLIC)
def choose_password(
    request: Request, backend: UsesBackend, device: FromDevice, code: Typed = "", password: Typed = ""
) -> Response:
    try:
        return signed_in(request, accounts.use_link(backend, code, password, device))
    except InvalidError as error:
        return _password_page(request, accounts.invitee(backend, code), code, error)


def _vouched_for(caller: Caller) -> Account | None:
    return None if caller.sign_in else caller.person


def _set_up_page(
    request: Request, caller: Caller, code: str, name: str, refusal: InvalidError | None = None
) -> Response:
    return form_page(
        request,
        "set_up",
        refusal,
        code=code,
        name=name,
        vouched_for=_vouched_for(caller),
        shortest=MIN_PASSWORD,
    )


def _password_page(
    request: Request, account: Account, code: str, refusal: InvalidError | None = None
) -> Response:
    return form_page(request, "password", refusal, account=account, code=code, shortest=MIN_PASSWORD)
