"""How a server gets its first admin. A `code` of None stands for the sole user of an open server."""

from datetime import datetime

from flakeboard.domain.access.accounts import SET_UP_LIFE, Account, Device, Role, account_name, has_admin
from flakeboard.domain.access.secrets import digest_of, new_secret
from flakeboard.domain.errors import NotFoundError
from flakeboard.services.access.passwords import hash_new_password
from flakeboard.services.access.signing_in import admit_with_new_password
from flakeboard.services.backend import Backend
from flakeboard.store import accounts
from flakeboard.store.database import Transaction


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
