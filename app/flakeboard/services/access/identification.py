"""Turns credentials into a caller."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from flakeboard.domain.access.accounts import Account, Role, account_name, is_worth_noting
from flakeboard.domain.access.callers import OUTSIDER, Caller, ForbiddenError, UnidentifiedError
from flakeboard.domain.access.tokens import digest_of
from flakeboard.domain.errors import UnavailableError
from flakeboard.services.backend import Backend
from flakeboard.store.access import accounts, tokens
from flakeboard.store.database import Transaction


def accounts_exist(backend: Backend) -> bool:
    with backend.database.read() as tx:
        return accounts.any_account(tx)


def by_token(backend: Backend, secret: str) -> Caller:
    with backend.database.read() as tx:
        token = tokens.find_token(tx, digest_of(secret))
        owner = accounts.account_named(tx, token.account) if token and token.account else None
    if token is None:
        raise UnidentifiedError(
            "This server does not know the token. Check FLAKEBOARD_TOKEN, or run `flakeboard login`."
        )
    remedy = "Run `flakeboard login` again." if owner else "Ask an admin for a new one."
    if token.revoked_at:
        raise UnidentifiedError(f"The token was revoked. {remedy}")
    if token.has_expired(backend.now()):
        raise UnidentifiedError(f"The token has expired. {remedy}")
    _note_use(backend, token.last_used_at, lambda tx, now: tokens.note_used(tx, token.id, now))
    return Caller(owner, token)


def by_cookie(backend: Backend, secret: str) -> Caller:
    with backend.database.read() as tx:
        sign_in = accounts.find_sign_in(tx, digest_of(secret))
        account = accounts.find_account(tx, sign_in.account_id) if sign_in else None
    if sign_in is None or account is None or not sign_in.holds(backend.now()):
        return OUTSIDER

    def note(tx: Transaction, now: datetime) -> None:
        accounts.note_used(tx, sign_in.id, now)
        accounts.note_seen(tx, account.id, now)

    _note_use(backend, sign_in.last_used_at, note)
    return Caller(account, sign_in=sign_in.id)


def by_proxy(backend: Backend, vouched_for: str) -> Caller:
    """A person's first visit creates their account."""
    account = _account_for(backend, account_name(vouched_for))
    if account.disabled:
        raise ForbiddenError(f"The account {account.name} is disabled. Ask an admin to enable it.")
    _note_use(backend, account.last_seen_at, lambda tx, now: accounts.note_seen(tx, account.id, now))
    return Caller(account)


def _account_for(backend: Backend, name: str) -> Account:
    with backend.database.read() as tx:
        if account := accounts.account_named(tx, name):
            return account
    with accounts.changing_access(backend.database) as tx:
        role = Role(backend.settings.sso_role)
        return accounts.account_named(tx, name) or accounts.add_account(tx, name, role, backend.now())


def _note_use(backend: Backend, last: datetime | None, note: Callable[[Transaction, datetime], None]) -> None:
    if is_worth_noting(last, now := backend.now()):
        # A full disk is no reason to refuse a reader.
        with suppress(UnavailableError), accounts.changing_access(backend.database) as tx:
            note(tx, now)
