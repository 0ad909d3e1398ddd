"""Narrow lists of a project's uploads, cheap because they read few columns and no attempts."""

from datetime import datetime

from sqlalchemy import func, select

from flakeboard.domain.origin import Env
from flakeboard.store.database import Transaction
from flakeboard.store.tables.uploads import runs, uploads


def upload_sizes(
    tx: Transaction, project_id: int, env: Env, until: datetime | None, limit: int
) -> dict[int, int]:
    """The number of attempts by upload, newest run first."""
    size = uploads.c.passed + uploads.c.failed + uploads.c.skipped
    query = (
        select(uploads.c.id, size).join(runs).where(runs.c.project_id == project_id, runs.c.env == env.value)
    )
    if until:
        query = query.where(runs.c.at <= until)
    rows = tx.execute(query.order_by(runs.c.at.desc(), uploads.c.id.desc()).limit(limit))
    return dict(rows.all())


def recent_producers(tx: Transaction, project_id: int, limit: int) -> set[str]:
    """Of the latest uploads, those that wrote their own reports: the probe did not."""
    query = select(uploads.c.producers, uploads.c.probe).where(uploads.c.project_id == project_id)
    rows = tx.execute(query.order_by(uploads.c.id.desc()).limit(limit))
    return {name for row in rows if row.probe is None for name in row.producers}


def all_upload_ids(tx: Transaction, project_id: int) -> list[int]:
    return list(
        tx.scalars(select(uploads.c.id).where(uploads.c.project_id == project_id).order_by(uploads.c.id))
    )


def has_branch(tx: Transaction, project_id: int, branch: str) -> bool:
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, uploads.c.branch == branch)
    return tx.scalar(query.limit(1)) is not None


def busiest_branches(tx: Transaction, project_id: int, limit: int) -> list[str]:
    query = select(uploads.c.branch).where(uploads.c.project_id == project_id, uploads.c.branch.is_not(None))
    ranked = query.group_by(uploads.c.branch).order_by(func.count().desc(), uploads.c.branch)
    return list(tx.scalars(ranked.limit(limit)))
