"""Queries about API tokens."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, insert, select, true, update

from flakeboard.domain.access.tokens import Scope, Token
from flakeboard.store.database import Transaction
from flakeboard.store.tables.access import accounts, tokens
from flakeboard.store.tables.projects import projects

_TOKENS = (
    select(
        *tokens.c["id", "name", "scope"],
        projects.c.name,
        accounts.c.name,
        *tokens.c["created_by", "created_at", "expires_at", "last_used_at", "revoked_at"],
    )
    .select_from(tokens.outerjoin(projects).outerjoin(accounts))
    .order_by(tokens.c.id)
)
_UNREVOKED = tokens.c.revoked_at.is_(None)


def add_token(
    tx: Transaction,
    digest: str,
    name: str,
    scope: Scope,
    *,
    project_id: int | None = None,
    account_id: int | None = None,
    actor: str | None,
    now: datetime,
    life: timedelta | None,
) -> None:
    row = {
        "digest": digest,
        "name": name,
        "scope": scope.value,
        "project_id": project_id,
        "account_id": account_id,
        "created_by": actor,
        "created_at": now,
        "expires_at": now + life if life else None,
    }
    tx.execute(insert(tokens), row)


def find_token(tx: Transaction, digest: str) -> Token | None:
    return next(iter(_tokens(tx, tokens.c.digest == digest)), None)


def unrevoked_tokens(tx: Transaction, project_id: int | None, account_id: int | None) -> list[Token]:
    return _tokens(tx, _UNREVOKED & _owned_by(project_id, account_id))


def note_used(tx: Transaction, token_id: int, now: datetime) -> None:
    tx.execute(update(tokens).where(tokens.c.id == token_id).values(last_used_at=now))


def revoke_token(
    tx: Transaction, token_id: int, project_id: int | None, account_id: int | None, now: datetime
) -> bool:
    return _revoke(tx, (tokens.c.id == token_id) & _owned_by(project_id, account_id), now) > 0


def revoke_personal_tokens(tx: Transaction, account_id: int, now: datetime) -> None:
    _revoke(tx, tokens.c.account_id == account_id, now)


def _owned_by(project_id: int | None, account_id: int | None) -> ColumnElement[bool]:
    if project_id is not None:
        return tokens.c.project_id == project_id
    return true() if account_id is None else tokens.c.account_id == account_id


def _revoke(tx: Transaction, which: ColumnElement[bool], now: datetime) -> int:
    return tx.execute(update(tokens).where(which, _UNREVOKED).values(revoked_at=now)).rowcount


def _tokens(tx: Transaction, which: ColumnElement[bool]) -> list[Token]:
    rows = tx.execute(_TOKENS.where(which))
    return [Token(token_id, name, Scope(scope), *rest) for token_id, name, scope, *rest in rows]
