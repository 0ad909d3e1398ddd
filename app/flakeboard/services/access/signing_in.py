"""Signing in and out. A function that signs in returns a new secret for the browser's cookie."""

import logging
from datetime import datetime

from flakeboard.domain.access.accounts import Account, Device, Guess, SignIn, seconds_to_wait, source_of
from flakeboard.domain.access.callers import ThrottledError
from flakeboard.domain.access.tokens import digest_of, new_secret
from flakeboard.domain.errors import InvalidError
from flakeboard.services.access.passwords import hash_new_password, matching_hash
from flakeboard.services.backend import Backend
from flakeboard.store.access import accounts, tokens
from flakeboard.store.database import Transaction

log = logging.getLogger(__name__)

_WRONG = "The name or the password is wrong. If you have forgotten it, ask an admin for a reset link."
_NOT_CURRENT = "That is not your current password. If you have forgotten it, ask an admin for a reset link."


def sign_in(backend: Backend, typed_name: str, password: str, device: Device) -> str:
    name = typed_name.strip().lower()
    stored = _count_guess(backend, name, device)
    if fresh := matching_hash(stored, password):
        with accounts.changing_access(backend.database) as tx:
            if account := _account_with_hash(tx, name, stored):
                accounts.save_password_hash(tx, account.id, fresh)
                return _admit(tx, account, device, backend.now())
    log.warning("A sign-in from %s was refused.", device.address)
    raise InvalidError(_WRONG)


def change_password(backend: Backend, account: Account, current: str, new: str, device: Device) -> str:
    new_hash = hash_new_password(new, account.name)
    stored = _count_guess(backend, account.name, device)
    if matching_hash(stored, current):
        with accounts.changing_access(backend.database) as tx:
            if _account_with_hash(tx, account.name, stored):
                return admit_with_new_password(tx, account, new_hash, device, backend.now())
    raise InvalidError(_NOT_CURRENT)


def admit_with_new_password(
    tx: Transaction, account: Account, password_hash: str, device: Device, now: datetime
) -> str:
    withdraw_credentials(tx, account, now)
    accounts.save_password_hash(tx, account.id, password_hash)
    log.info("%s set a new password.", account.name)
    return _admit(tx, account, device, now)


def withdraw_credentials(tx: Transaction, account: Account, now: datetime) -> None:
    """Revokes all that an intruder in the account could have kept."""
    accounts.end_sign_ins(tx, account.id)
    tokens.revoke_personal_tokens(tx, account.id, now)
    accounts.drop_links_to(tx, account.id)
    accounts.drop_links_made_by(tx, account.name)


def list_sign_ins(backend: Backend, account: Account) -> list[SignIn]:
    with backend.database.read() as tx:
        return [found for found in accounts.sign_ins_of(tx, account.id) if found.holds(backend.now())]


def end_sign_in(backend: Backend, account: Account, sign_in_id: int) -> None:
    with accounts.changing_access(backend.database) as tx:
        accounts.end_sign_in(tx, account.id, sign_in_id)


def end_other_sign_ins(backend: Backend, account: Account, current: int | None) -> None:
    with accounts.changing_access(backend.database) as tx:
        accounts.end_sign_ins(tx, account.id, but=current)


def _count_guess(backend: Backend, name: str, device: Device) -> str | None:
    """Returns the hash to try. Each guess is first stored as wrong, so parallel guesses are throttled too."""
    guess = Guess(digest_of(name), source_of(device.address), backend.now())
    with accounts.changing_access(backend.database) as tx:
        if seconds := seconds_to_wait(guess, accounts.guesses_like(tx, guess)):
            raise ThrottledError(seconds)
        accounts.add_guess(tx, guess)
        return accounts.password_hash_of(tx, name)


def _account_with_hash(tx: Transaction, name: str, tried: str | None) -> Account | None:
    """Checks the account again: it may have been reset or disabled while the password was hashed."""
    return accounts.account_named(tx, name) if accounts.password_hash_of(tx, name) == tried else None


def _admit(tx: Transaction, account: Account, device: Device, now: datetime) -> str:
    secret = new_secret()
    accounts.forgive_guesses(tx, digest_of(account.name), source_of(device.address))
    accounts.add_sign_in(tx, account.id, digest_of(secret), device, now)
    accounts.note_seen(tx, account.id, now)
    log.info("%s signed in from %s.", account.name, device.address)
    return secret
