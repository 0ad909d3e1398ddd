"""Queries about pull requests."""

from datetime import datetime

from sqlalchemy import delete, insert, select

from flakeboard.store.database import Transaction
from flakeboard.store.tables.pull_requests import comment_locks
from flakeboard.store.tables.uploads import uploads


def upload_ids(tx: Transaction, project_id: int, number: int) -> list[int]:
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, uploads.c.pull_request == number)
    return list(tx.scalars(query))


def has_runs_on(tx: Transaction, project_id: int, branch: str | None) -> bool:
    merged = uploads.c.pull_request.is_(None), uploads.c.branch.is_not_distinct_from(branch)
    return bool(tx.scalar(select(uploads.c.id).where(uploads.c.project_id == project_id, *merged).limit(1)))


def lock_comment(tx: Transaction, project_id: int, number: int, now: datetime, until: datetime) -> bool:
    """False if another job holds the lock. The project must be locked."""
    own = comment_locks.c.project_id == project_id
    tx.execute(delete(comment_locks).where(own, comment_locks.c.expires_at <= now))
    if tx.scalar(select(comment_locks.c.pull_request).where(own, comment_locks.c.pull_request == number)):
        return False
    tx.execute(insert(comment_locks), {"project_id": project_id, "pull_request": number, "expires_at": until})
    return True


def unlock_comment(tx: Transaction, project_id: int, number: int) -> None:
    own = comment_locks.c.project_id == project_id, comment_locks.c.pull_request == number
    tx.execute(delete(comment_locks).where(*own))
