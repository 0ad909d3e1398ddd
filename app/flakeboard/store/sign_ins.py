"""Browsers that are signed in, and recent guesses at passwords."""

from dataclasses import asdict, fields
from datetime import datetime

from sqlalchemy import delete, insert, select, update

from flakeboard.domain.access.accounts import SIGN_IN_LIFE, Device, SignIn
from flakeboard.domain.access.throttle import WINDOW, Guess
from flakeboard.store.database import Transaction
from flakeboard.store.tables.access import password_guesses as guesses
from flakeboard.store.tables.access import sign_ins

_SIGN_INS = select(*(sign_ins.c[field.name] for field in fields(SignIn)))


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
