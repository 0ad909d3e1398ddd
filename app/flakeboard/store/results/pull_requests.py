"""Queries about pull requests."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import delete, insert, select

from flakeboard.domain.hunts.repeats import NewFlake
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.uploads import comment_locks, new_flakes, uploads


def upload_ids(tx: Transaction, project_id: int, number: int) -> list[int]:
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, uploads.c.pull_request == number)
    return list(tx.scalars(query))


def has_runs_on(tx: Transaction, project_id: int, branch: str | None, variant: str | None = None) -> bool:
    merged = [uploads.c.pull_request.is_(None), uploads.c.branch.is_not_distinct_from(branch)]
    merged += [uploads.c.variant == variant] if variant else []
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


def set_new_flakes(tx: Transaction, upload_id: int, flakes: Sequence[NewFlake]) -> None:
    tx.execute(delete(new_flakes).where(new_flakes.c.upload_id == upload_id))
    if rows := [{"upload_id": upload_id, "position": n, **asdict(each)} for n, each in enumerate(flakes)]:
        tx.execute(insert(new_flakes), rows)


def new_flakes_of(tx: Transaction, upload_ids: Iterable[int]) -> list[tuple[int, NewFlake]]:
    """Each with the id of its run."""
    query = select(uploads.c.run_id, new_flakes).join(uploads).order_by(*new_flakes.primary_key)
    return [
        (row.run_id, NewFlake(row.test, row.summary, row.failure, row.command))
        for batch in batches(upload_ids)
        for row in tx.execute(query.where(new_flakes.c.upload_id.in_(batch)))
    ]
