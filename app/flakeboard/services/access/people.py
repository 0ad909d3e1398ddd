"""What an admin does to accounts."""

import logging
from dataclasses import replace

from flakeboard.domain.access.accounts import Account, Role, has_admin
from flakeboard.domain.errors import ConflictError, NotFoundError
from flakeboard.services.access.signing_in import withdraw_credentials
from flakeboard.services.backend import Backend
from flakeboard.store import accounts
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
