"""Where a person approves `flakeboard login`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from flakeboard.domain.access.tokens import MAX_TOKEN_NAME, PERSONAL_TOKEN_LIFE
from flakeboard.domain.errors import ConflictError, FlakeboardError, InvalidError
from flakeboard.services.access.tokens import approve_login
from flakeboard.web.dependencies import UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.pages._access import MAX_FORM_BYTES, OwnAccount, Typed, form_page

router = APIRouter(prefix="/account/login", max_body_size=MAX_FORM_BYTES)

Digest = Annotated[str, Query(pattern=r"^[0-9a-f]{64}$")]
Machine = Annotated[str, Query(max_length=MAX_TOKEN_NAME)]


@router.get("")
@needs(Need.WRITE)
def login_page(request: Request, _account: OwnAccount, digest: Digest, machine: Machine) -> Response:
    return _page(request, machine)


@router.post("")
def approve(
    request: Request,
    backend: UsesBackend,
    account: OwnAccount,
    digest: Digest,
    machine: Machine,
    code: Typed = "",
) -> Response:
    try:
        approve_login(backend, account, digest, machine, code)
    except (InvalidError, ConflictError) as error:
        return _page(request, machine, error)
    return _page(request, machine, approved=True)


def _page(
    request: Request, machine: str, refusal: FlakeboardError | None = None, *, approved: bool = False
) -> Response:
    return form_page(
        request, "login", refusal, machine=machine, approved=approved, days=PERSONAL_TOKEN_LIFE.days
    )
