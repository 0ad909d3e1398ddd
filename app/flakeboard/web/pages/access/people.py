from enum import StrEnum
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from flakeboard.domain.access.accounts import Role
from flakeboard.domain.access.callers import Need
from flakeboard.domain.errors import ConflictError, FlakeboardError, InvalidError
from flakeboard.services.access import accounts
from flakeboard.services.backend import Backend
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Calling, UsesBackend
from flakeboard.web.pages.access._shared import MAX_FORM_BYTES, OwnAccount, Typed, form_page
from flakeboard.web.rendering.templating import see_other, server_address

router = APIRouter(prefix="/people", max_body_size=MAX_FORM_BYTES)


class AccountAction(StrEnum):
    INVITE = "invite"
    LINK = "link"
    ROLE = "role"
    SIGN_OUT = "sign-out"
    DISABLE = "disable"
    ENABLE = "enable"


@router.get("")
@needs(Need.ADMIN)
def people_page(request: Request, backend: UsesBackend, caller: Calling) -> Response:
    return see_other(request, "/setup") if caller.open_server else _page(request, backend)


@router.post("")
@needs(Need.ADMIN)
def change_people(
    request: Request,
    backend: UsesBackend,
    admin: OwnAccount,
    action: Annotated[AccountAction, Form()] = AccountAction.ROLE,
    name: Typed = "",
    role: Annotated[Role | None, Form()] = None,
) -> Response:
    try:
        match action:
            case AccountAction.INVITE:
                return _page(
                    request, backend, accounts.invite(backend, name, role or Role.MEMBER, admin.name)
                )
            case AccountAction.LINK:
                return _page(request, backend, accounts.renew_link(backend, name, admin.name))
            case AccountAction.SIGN_OUT:
                changed = accounts.sign_out_everywhere(backend, name, admin.name)
            case AccountAction.ROLE:
                changed = accounts.change_rights(backend, name, admin.name, role=role)
            case AccountAction.DISABLE | AccountAction.ENABLE:
                changed = accounts.change_rights(
                    backend, name, admin.name, disabled=action is AccountAction.DISABLE
                )
    except (InvalidError, ConflictError) as error:
        if action is AccountAction.INVITE:
            return _page(request, backend, refusal=error, typed=name, chosen_role=role)
        return _page(request, backend, refusal=error)
    stepped_down = changed.id == admin.id and not changed.administers
    return see_other(request, "/" if stepped_down else f"/people?done={action}&account={changed.id}")


def _page(
    request: Request,
    backend: Backend,
    link: accounts.OneTimeLink | None = None,
    refusal: FlakeboardError | None = None,
    typed: str = "",
    chosen_role: Role | None = None,
) -> Response:
    return form_page(
        request,
        "people",
        refusal,
        accounts=accounts.list_accounts(backend),
        link=link,
        live_links=accounts.live_links(backend),
        server=server_address(request),
        typed=typed,
        chosen_role=chosen_role or Role.MEMBER,
        sso_role=backend.settings.sso_role if backend.settings.sso_header else None,
    )
