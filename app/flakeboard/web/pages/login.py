"""Where a person approves `flakeboard login`."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from flakeboard.domain.access.accounts import Role
from flakeboard.domain.access.tokens import MAX_TOKEN_NAME, PERSONAL_TOKEN_LIFE, Scope
from flakeboard.domain.errors import ConflictError, FlakeboardError, InvalidError
from flakeboard.services.access.tokens import approve_login
from flakeboard.web.dependencies import UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.pages._access import MAX_FORM_BYTES, OwnAccount, Typed, form_page

router = APIRouter(prefix="/account/login", max_body_size=MAX_FORM_BYTES)

Digest = Annotated[str, Query(pattern=r"^[0-9a-f]{64}$")]
Machine = Annotated[str, Query(max_length=MAX_TOKEN_NAME)]


async def _scope(account: OwnAccount, triage: bool = False) -> Scope:
    """A `write` token never does more than its owner's role allows at the time."""
    if account.role is Role.VIEWER and not triage:
        raise HTTPException(
            403, "You are a viewer, so you cannot upload. To read, run `flakeboard login --triage`."
        )
    return Scope.WRITE if triage else Scope.UPLOAD


AskedScope = Annotated[Scope, Depends(_scope)]


@router.get("")
@needs(Need.ACCOUNT)
def login_page(request: Request, scope: AskedScope, digest: Digest, machine: Machine) -> Response:
    return _page(request, machine, scope)


@router.post("")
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
        return _page(request, machine, scope, error)
    return _page(request, machine, scope, approved=True)


def _page(
    request: Request,
    machine: str,
    scope: Scope,
    refusal: FlakeboardError | None = None,
    *,
    approved: bool = False,
) -> Response:
    days = PERSONAL_TOKEN_LIFE.days
    return form_page(request, "login", refusal, machine=machine, scope=scope, approved=approved, days=days)
