"""API tokens: one project's, and the whole server's, where a token can also start a new project."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from flakeboard.domain.access.callers import Need
from flakeboard.domain.access.tokens import MAX_TOKEN_NAME, Scope
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.projects import Project
from flakeboard.services.access import tokens
from flakeboard.services.backend import Backend
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Actor, Id, NamedProject, UsesBackend
from flakeboard.web.pages.access._shared import MAX_FORM_BYTES, form_page
from flakeboard.web.paths import PROJECT_PAGES, project_page
from flakeboard.web.rendering.templating import see_other, server_address

router = APIRouter(max_body_size=MAX_FORM_BYTES)


class TokenForm(BaseModel):
    project: str = ""
    name: str = ""
    scope: Scope = Scope.UPLOAD
    days: int = 0  # until it is revoked


Filled = Annotated[TokenForm, Form()]


@router.get("/tokens")
@needs(Need.ADMIN)
def all_tokens(request: Request, backend: UsesBackend) -> Response:
    return _page(request, backend, None, TokenForm())


@router.get(PROJECT_PAGES + "/tokens")
@needs(Need.ADMIN)
def project_tokens(request: Request, backend: UsesBackend, project: NamedProject) -> Response:
    return _page(request, backend, project, TokenForm())


@router.post("/tokens")
@needs(Need.ADMIN)
def create_any_token(request: Request, backend: UsesBackend, actor: Actor, form: Filled) -> Response:
    return _create(request, backend, None, form, actor)


@router.post(PROJECT_PAGES + "/tokens")
@needs(Need.ADMIN)
def create_project_token(
    request: Request, backend: UsesBackend, project: NamedProject, actor: Actor, form: Filled
) -> Response:
    return _create(request, backend, project, form, actor)


@router.post("/tokens/{token_id}/revoke")
@needs(Need.ADMIN)
def revoke_any_token(request: Request, backend: UsesBackend, actor: Actor, token_id: Id) -> Response:
    tokens.revoke_token(backend, token_id, actor)
    return see_other(request, "/tokens?revoked=true")


@router.post(PROJECT_PAGES + "/tokens/{token_id}/revoke")
@needs(Need.ADMIN)
def revoke_project_token(
    request: Request, backend: UsesBackend, project: NamedProject, actor: Actor, token_id: Id
) -> Response:
    tokens.revoke_token(backend, token_id, actor, project_id=project.id)
    return see_other(request, project_page(project.name, "/tokens?revoked=true"))


def _create(
    request: Request, backend: Backend, project: Project | None, form: TokenForm, actor: str | None
) -> Response:
    owner = project.name if project else form.project.strip()
    try:
        secret = tokens.create_token(backend, owner, form.scope, form.name, actor, form.days or None)
    except InvalidError as error:
        return _page(request, backend, project, form, refusal=error)
    return _page(request, backend, project, TokenForm(project=owner), secret)


def _page(
    request: Request,
    backend: Backend,
    project: Project | None,
    form: TokenForm,
    secret: str | None = None,
    refusal: InvalidError | None = None,
) -> Response:
    return form_page(
        request,
        "tokens",
        refusal,
        tokens=tokens.list_tokens(backend, project_id=project.id if project else None),
        form=form,
        secret=secret,
        server=server_address(request),
        longest_name=MAX_TOKEN_NAME,
    )
