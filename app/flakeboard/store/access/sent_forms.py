"""The forms that were sent lately, and their answers."""

from datetime import datetime

from sqlalchemy import delete, select, update
from sqlalchemy.dialects import postgresql, sqlite

from flakeboard.store.database import Transaction
from flakeboard.store.tables.access import sent_forms


def add(tx: Transaction, digest: str, now: datetime) -> bool:
    """Whether it is new."""
    insert = sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert
    statement = insert(sent_forms).values(digest=digest, sent_at=now).on_conflict_do_nothing()
    return tx.execute(statement.returning(sent_forms.c.digest)).first() is not None


def find(tx: Transaction, digest: str) -> tuple[datetime, bytes | None] | None:
    query = select(sent_forms.c.sent_at, sent_forms.c.answer).where(sent_forms.c.digest == digest)
    row = tx.execute(query).first()
    return (row.sent_at, row.answer) if row else None


def save_answer(tx: Transaction, digest: str, answer: bytes) -> None:
    tx.execute(update(sent_forms).where(sent_forms.c.digest == digest).values(answer=answer))


def remove(tx: Transaction, digest: str) -> None:
    tx.execute(delete(sent_forms).where(sent_forms.c.digest == digest))


def remove_before(tx: Transaction, cutoff: datetime) -> None:
    tx.execute(delete(sent_forms).where(sent_forms.c.sent_at < cutoff))
