"""Invitations and resets: one-time links with which a person chooses a password."""

import logging
from dataclasses import dataclass, field
from datetime import datetime

from flakeboard.domain.access.accounts import INVITATION_LIFE, RESET_LIFE, Account, Device, Role, account_name
from flakeboard.domain.access.secrets import digest_of, new_secret
from flakeboard.domain.errors import ConflictError, NotFoundError
from flakeboard.services.access.passwords import hash_new_password
from flakeboard.services.access.people import get_account
from flakeboard.services.access.signing_in import admit_with_new_password
from flakeboard.services.backend import Backend
from flakeboard.store import accounts
from flakeboard.store.accounts import LiveLink
from flakeboard.store.database import Transaction

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Link:
    account: Account
    expires_at: datetime
    code: str = field(repr=False)

    @property
    def path(self) -> str:
        return f"/password?code={self.code}"


def invite(backend: Backend, typed_name: str, role: Role, actor: str | None) -> Link:
    name = account_name(typed_name)
    with accounts.changing_access(backend.database) as tx:
        if accounts.account_named(tx, name):
            raise ConflictError(f"{name} has an account already. To let them in, make a new link for it.")
        return _new_link(tx, accounts.add_account(tx, name, role, backend.now()), actor, backend.now())


def renew_link(backend: Backend, name: str, actor: str | None) -> Link:
    """An earlier link stops working. The password holds until this one is used."""
    with accounts.changing_access(backend.database) as tx:
        account = get_account(tx, name)
        if account.disabled:
            raise ConflictError(f"{account.name} is disabled. Enable the account first.")
        accounts.drop_links_to(tx, account.id)
        return _new_link(tx, account, actor, backend.now())


def live_links(backend: Backend) -> dict[int, LiveLink]:
    with backend.database.read() as tx:
        return accounts.live_links(tx, backend.now())


def awaiting_links_of(backend: Backend, maker: Account) -> list[Account]:
    """Those whose links would stop working with the maker's password, role or sign-ins."""
    with backend.database.read() as tx:
        live = accounts.live_links(tx, backend.now())
        theirs = {account_id for account_id, link in live.items() if link.made_by == maker.name}
        return [each for each in accounts.all_accounts(tx) if each.id in theirs - {maker.id}]


def invitee(backend: Backend, code: str) -> Account:
    """Looking does not use a link up, since chat programs fetch what is pasted into them."""
    with backend.database.read() as tx:
        return _linked(tx, code, backend.now())


def use_link(backend: Backend, code: str, password: str, device: Device) -> str:
    password_hash = hash_new_password(password, invitee(backend, code).name)
    with accounts.changing_access(backend.database) as tx:
        account = _linked(tx, code, backend.now())
        return admit_with_new_password(tx, account, password_hash, device, backend.now())


def _linked(tx: Transaction, code: str, now: datetime) -> Account:
    account = accounts.linked_account(tx, digest_of(code), now)
    if account is None:
        raise NotFoundError("This link has been used, replaced or has expired. Ask an admin for a new one.")
    return account


def _new_link(tx: Transaction, account: Account, actor: str | None, now: datetime) -> Link:
    link = Link(account, now + (RESET_LIFE if account.last_seen_at else INVITATION_LIFE), new_secret())
    accounts.add_link(tx, digest_of(link.code), account.id, actor, link.expires_at)
    log.info("%s made a link for %s (%s).", actor or "The operator", account.name, account.role)
    return link
