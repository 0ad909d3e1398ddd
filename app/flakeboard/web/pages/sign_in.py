import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from flakeboard.domain.access.errors import ThrottledError
from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.services.access import signing_in
from flakeboard.services.access.set_up import awaits_set_up
from flakeboard.services.backend import Backend
from flakeboard.web.credentials import set_sign_in_cookie
from flakeboard.web.dependencies import Calling, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.pages._access import HASHES, MAX_FORM_BYTES, FromDevice, Typed, form_page, signed_in
from flakeboard.web.repeated_forms import mark_unsaved
from flakeboard.web.templating import see_other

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
