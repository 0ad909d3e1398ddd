"""Accounts, their one-time links, their sign-ins, and recent guesses at passwords."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from datetime import datetime

from sqlalchemy import ColumnElement, delete, insert, select, true, update

from flakeboard.domain.access.accounts import SIGN_IN_LIFE, WINDOW, Account, Device, Guess, Role, SignIn
from flakeboard.store.database import Database, Transaction
from flakeboard.store.tables.access import account_links, accounts, sign_ins
from flakeboard.store.tables.access import password_guesses as guesses

_ACCOUNTS = select(
    *accounts.c["id", "name", "role", "disabled"],
    accounts.c.password_hash.is_not(None),
    accounts.c.last_seen_at,
).order_by(accounts.c.name)

_SIGN_INS = select(*(sign_ins.c[field.name] for field in fields(SignIn)))


@dataclass(frozen=True, slots=True)
class LiveLink:
    made_by: str | None
    expires_at: datetime


@contextmanager
def changing_access(database: Database) -> Iterator[Transaction]:
    """A transaction in which nobody else, on any server, changes accounts or their credentials."""
    with database.write() as tx:
        if tx.dialect.name == "postgresql":
            tx.exec_driver_sql("LOCK TABLE accounts IN SHARE ROW EXCLUSIVE MODE")  # readers go on
        yield tx


def any_account(tx: Transaction) -> bool:
    return tx.execute(select(accounts.c.id).limit(1)).first() is not None


def all_accounts(tx: Transaction) -> list[Account]:
    return _accounts(tx, true())


def account_named(tx: Transaction, name: str) -> Account | None:
    return next(iter(_accounts(tx, accounts.c.name == name)), None)


def find_account(tx: Transaction, account_id: int) -> Account | None:
    return next(iter(_accounts(tx, accounts.c.id == account_id)), None)


def password_hash_of(tx: Transaction, name: str) -> str | None:
    """None also for an account that is disabled, or does not exist."""
    query = select(accounts.c.password_hash).where(accounts.c.name == name, ~accounts.c.disabled)
    found: str | None = tx.scalar(query)
    return found


def add_account(tx: Transaction, name: str, role: Role, now: datetime) -> Account:
    row = {"name": name, "role": role.value, "disabled": False, "created_at": now}
    account_id = tx.execute(insert(accounts).returning(accounts.c.id), row).scalar_one()
    return Account(account_id, name, role, disabled=False, has_password=False, last_seen_at=None)


def save_rights(tx: Transaction, account_id: int, role: Role, *, disabled: bool) -> None:
    _update(tx, account_id, role=role.value, disabled=disabled)


def save_password_hash(tx: Transaction, account_id: int, password_hash: str) -> None:
    _update(tx, account_id, password_hash=password_hash)


def note_seen(tx: Transaction, account_id: int, now: datetime) -> None:
    _update(tx, account_id, last_seen_at=now)


def add_link(
    tx: Transaction, digest: str, account_id: int | None, actor: str | None, expires_at: datetime
) -> None:
    row = {"digest": digest, "account_id": account_id, "created_by": actor, "expires_at": expires_at}
    tx.execute(insert(account_links), row)


def linked_account(tx: Transaction, digest: str, now: datetime) -> Account | None:
    owner = select(account_links.c.account_id).where(_live_link(digest, now)).scalar_subquery()
    return next(iter(_accounts(tx, accounts.c.id == owner)), None)


def live_links(tx: Transaction, now: datetime) -> dict[int, LiveLink]:
    """By the account that each leads to."""
    query = select(*account_links.c["account_id", "created_by", "expires_at"])
    rows = tx.execute(query.where(account_links.c.account_id.is_not(None), account_links.c.expires_at > now))
    return {account_id: LiveLink(*rest) for account_id, *rest in rows}


def is_set_up_link(tx: Transaction, digest: str, now: datetime) -> bool:
    query = select(account_links).where(_live_link(digest, now), account_links.c.account_id.is_(None))
    return tx.execute(query).first() is not None


def drop_links_to(tx: Transaction, account_id: int | None) -> None:
    """None drops the set-up links."""
    tx.execute(delete(account_links).where(account_links.c.account_id == account_id))


def drop_links_made_by(tx: Transaction, actor: str) -> None:
    tx.execute(delete(account_links).where(account_links.c.created_by == actor))


def _live_link(digest: str, now: datetime) -> ColumnElement[bool]:
    return (account_links.c.digest == digest) & (account_links.c.expires_at > now)


def _accounts(tx: Transaction, which: ColumnElement[bool]) -> list[Account]:
    rows = tx.execute(_ACCOUNTS.where(which))
    return [Account(account_id, name, Role(role), *rest) for account_id, name, role, *rest in rows]


def _update(tx: Transaction, account_id: int, **values: object) -> None:
    tx.execute(update(accounts).where(accounts.c.id == account_id).values(**values))


def add_sign_in(tx: Transaction, account_id: int, digest: str, device: Device, now: datetime) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.created_at < now - SIGN_IN_LIFE))
    row = {"account_id": account_id, "digest": digest, "created_at": now, "last_used_at": now}
    tx.execute(insert(sign_ins), row | asdict(device))


def find_sign_in(tx: Transaction, digest: str) -> SignIn | None:
    row = tx.execute(_SIGN_INS.where(sign_ins.c.digest == digest)).first()
    return SignIn(*row) if row else None


def sign_ins_of(tx: Transaction, account_id: int) -> list[SignIn]:
    query = _SIGN_INS.where(sign_ins.c.account_id == account_id).order_by(sign_ins.c.id.desc())
    return [SignIn(*row) for row in tx.execute(query)]


def note_used(tx: Transaction, sign_in_id: int, now: datetime) -> None:
    tx.execute(update(sign_ins).where(sign_ins.c.id == sign_in_id).values(last_used_at=now))


def end_sign_in(tx: Transaction, account_id: int, sign_in_id: int) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.account_id == account_id, sign_ins.c.id == sign_in_id))


def end_sign_ins(tx: Transaction, account_id: int, *, but: int | None = None) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.account_id == account_id, sign_ins.c.id != but))


def guesses_like(tx: Transaction, guess: Guess) -> list[Guess]:
    alike = (guesses.c.name_digest == guess.name_digest) | (guesses.c.source == guess.source)
    return [Guess(*row) for row in tx.execute(select(*guesses.c["name_digest", "source", "at"]).where(alike))]


def add_guess(tx: Transaction, guess: Guess) -> None:
    tx.execute(delete(guesses).where(guesses.c.at < guess.at - WINDOW))
    tx.execute(insert(guesses), asdict(guess))


def forgive_guesses(tx: Transaction, name_digest: str, source: str) -> None:
    tx.execute(delete(guesses).where(guesses.c.name_digest == name_digest, guesses.c.source == source))
