"""Making and managing accounts: the first admin, invitations, password resets and roles.

In set-up, a `code` of None stands for the sole user of an open server.
"""

import logging
from dataclasses import dataclass, field, replace
from datetime import datetime

from flakeboard.domain.access.accounts import (
    INVITATION_LIFE,
    RESET_LIFE,
    SET_UP_LIFE,
    Account,
    Device,
    Role,
    account_name,
    has_admin,
)
from flakeboard.domain.access.tokens import digest_of, new_secret
from flakeboard.domain.errors import ConflictError, NotFoundError
from flakeboard.services.access.passwords import hash_new_password
from flakeboard.services.access.signing_in import admit_with_new_password, withdraw_credentials
from flakeboard.services.backend import Backend
from flakeboard.store.access import accounts
from flakeboard.store.access.accounts import LiveLink
from flakeboard.store.database import Transaction

log = logging.getLogger(__name__)


def list_accounts(backend: Backend) -> list[Account]:
    with backend.database.read() as tx:
        return accounts.all_accounts(tx)


def get_account(tx: Transaction, name: str) -> Account:
    account = accounts.account_named(tx, name.strip().lower())
    if account is None:
        raise NotFoundError(f"There is no account {name[:120]!r}. Check the name, or invite them.")
    return account


def change_rights(
    backend: Backend, name: str, actor: str | None, *, role: Role | None = None, disabled: bool | None = None
) -> Account:
    """None leaves that as it is. It takes effect with the person's next request."""
    with accounts.changing_access(backend.database) as tx:
        old = get_account(tx, name)
        new = replace(old, role=role or old.role, disabled=old.disabled if disabled is None else disabled)
        accounts.save_rights(tx, new.id, new.role, disabled=new.disabled)
        if old.administers and not has_admin(accounts.all_accounts(tx)):
            raise ConflictError(f"{old.name} is the last admin. First make someone an admin who has joined.")
        if new.disabled:
            withdraw_credentials(tx, new, backend.now())
        elif new.role is not Role.ADMIN:
            accounts.drop_links_made_by(tx, new.name)  # each is a way into someone else's account
    log.info("%s made %s %s.", actor or "The operator", new.name, "disabled" if new.disabled else new.role)
    return new


def sign_out_everywhere(backend: Backend, name: str, actor: str | None) -> Account:
    with accounts.changing_access(backend.database) as tx:
        account = get_account(tx, name)
        withdraw_credentials(tx, account, backend.now())
    log.info("%s signed %s out everywhere.", actor or "The operator", account.name)
    return account


@dataclass(frozen=True, slots=True)
class OneTimeLink:
    account: Account
    expires_at: datetime
    code: str = field(repr=False)

    @property
    def path(self) -> str:
        return f"/password?code={self.code}"


def invite(backend: Backend, typed_name: str, role: Role, actor: str | None) -> OneTimeLink:
    name = account_name(typed_name)
    with accounts.changing_access(backend.database) as tx:
        if accounts.account_named(tx, name):
            raise ConflictError(f"{name} has an account already. To let them in, make a new link for it.")
        return _new_link(tx, accounts.add_account(tx, name, role, backend.now()), actor, backend.now())


def renew_link(backend: Backend, name: str, actor: str | None) -> OneTimeLink:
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
    """The accounts with an unused link from this admin. It is revoked if the admin's access changes."""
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


def _new_link(tx: Transaction, account: Account, actor: str | None, now: datetime) -> OneTimeLink:
    link = OneTimeLink(account, now + (RESET_LIFE if account.last_seen_at else INVITATION_LIFE), new_secret())
    accounts.add_link(tx, digest_of(link.code), account.id, actor, link.expires_at)
    log.info("%s made a link for %s (%s).", actor or "The operator", account.name, account.role)
    return link


def awaits_set_up(backend: Backend) -> bool:
    with backend.database.read() as tx:
        return not has_admin(accounts.all_accounts(tx))


def new_set_up_code(backend: Backend) -> str:
    """Earlier codes still hold, since several servers may each have printed one."""
    code = new_secret()
    with accounts.changing_access(backend.database) as tx:
        accounts.add_link(tx, digest_of(code), None, None, backend.now() + SET_UP_LIFE)
    return code


def check_set_up_code(backend: Backend, code: str | None) -> None:
    with backend.database.read() as tx:
        _check(tx, code, backend.now())


def set_up(backend: Backend, code: str | None, typed_name: str, password: str, device: Device) -> str:
    name = account_name(typed_name)
    password_hash = hash_new_password(password, name)
    with accounts.changing_access(backend.database) as tx:
        admin = _appoint(tx, code, name, backend.now())
        return admit_with_new_password(tx, admin, password_hash, device, backend.now())


def set_up_by_proxy(backend: Backend, code: str | None, account: Account) -> None:
    with accounts.changing_access(backend.database) as tx:
        _appoint(tx, code, account.name, backend.now())


def _appoint(tx: Transaction, code: str | None, name: str, now: datetime) -> Account:
    _check(tx, code, now)
    accounts.drop_links_to(tx, None)
    account = accounts.account_named(tx, name) or accounts.add_account(tx, name, Role.ADMIN, now)
    accounts.save_rights(tx, account.id, Role.ADMIN, disabled=False)
    return account


def _check(tx: Transaction, code: str | None, now: datetime) -> None:
    if has_admin(accounts.all_accounts(tx)):
        raise NotFoundError("This server has been set up already. Sign in, or ask an admin to invite you.")
    if code is not None and not accounts.is_set_up_link(tx, digest_of(code), now):
        raise NotFoundError("This set-up link is wrong or has expired. Restart the server for a new one.")
