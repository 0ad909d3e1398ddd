"""Making, listing and revoking API tokens."""

import logging

from flakeboard.domain.access.accounts import Account
from flakeboard.domain.access.tokens import (
    PERSONAL_TOKEN_LIFE,
    Scope,
    Token,
    digest_of,
    is_confirmation_of,
    new_token,
    token_life,
    token_name,
)
from flakeboard.domain.errors import ConflictError, InvalidError, NotFoundError
from flakeboard.domain.projects import check_project_name
from flakeboard.services.backend import Backend
from flakeboard.store import projects
from flakeboard.store.access import tokens
from flakeboard.store.access.accounts import changing_access

log = logging.getLogger(__name__)


def create_token(
    backend: Backend, project: str, scope: Scope, name: str, actor: str | None, days: int | None = None
) -> str:
    """Creates the project too, if it is new. The secret that it returns is kept nowhere."""
    check_project_name(project)
    name, life, secret, now = token_name(name), token_life(days), new_token(), backend.now()
    with backend.database.write() as tx:
        owner = projects.ensure_project(tx, project, now)
        tokens.add_token(
            tx, digest_of(secret), name, scope, project_id=owner.id, actor=actor, now=now, life=life
        )
    log.info("%s made the %s token %r of %s.", actor or "The operator", scope, name, project)
    return secret


def approve_login(
    backend: Backend,
    account: Account,
    digest: str,
    machine: str,
    typed_code: str,
    scope: Scope = Scope.UPLOAD,
) -> None:
    """`flakeboard login` makes the token and shows only its digest, so the secret never meets a browser."""
    if not is_confirmation_of(digest, typed_code):
        raise InvalidError("That is not the code that `flakeboard login` shows. Look at your terminal again.")
    with changing_access(backend.database) as tx:
        if tokens.find_token(tx, digest):
            raise ConflictError("This login has been approved once already. Run `flakeboard login` again.")
        tokens.add_token(
            tx,
            digest,
            token_name(machine),
            scope,
            account_id=account.id,
            actor=account.name,
            now=backend.now(),
            life=PERSONAL_TOKEN_LIFE,
        )
    log.info("%s approved a login from %r.", account.name, machine)


def list_tokens(
    backend: Backend, *, project_id: int | None = None, account_id: int | None = None
) -> list[Token]:
    with backend.database.read() as tx:
        return tokens.unrevoked_tokens(tx, project_id, account_id)


def revoke_token(
    backend: Backend,
    token_id: int,
    actor: str | None,
    *,
    project_id: int | None = None,
    account_id: int | None = None,
) -> None:
    """Given an owner, it revokes only a token of that owner."""
    with backend.database.write() as tx:
        if not tokens.revoke_token(tx, token_id, project_id, account_id, backend.now()):
            raise NotFoundError(f"There is no token {token_id}. It may have been revoked already.")
    log.info("%s revoked token %d.", actor or "The operator", token_id)
