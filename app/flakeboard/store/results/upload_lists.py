"""Narrow lists of a project's uploads, cheap because they read few columns and no attempts."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env
from flakeboard.domain.quarantine.this_change import is_merged
from flakeboard.domain.records import StoredUpload
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results import uploads as stored
from flakeboard.store.results.uploads import get_uploads
from flakeboard.store.tables.projects import projects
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


def latest_merged(
    tx: Transaction, project_id: int, default_branch: str | None, most: int
) -> Iterator[Upload]:
    """Newest first."""
    on_it = uploads.c.branch.is_(None) | (uploads.c.branch == default_branch)
    committed = uploads.c.dirty.is_not(True) | (uploads.c.env == "ci")  # a job may rewrite a lock file
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, on_it, committed)
    for batch in batches(tx.scalars(query.order_by(uploads.c.id.desc()).limit(most)).all()):
        found = stored.get_uploads(tx, batch)
        yield from (
            found[each].upload for each in batch if is_merged(found[each].upload.origin, default_branch)
        )


@dataclass(frozen=True, slots=True)
class Source:
    upload: int
    env: Env
    producers: tuple[str, ...]
    probe: str | None  # its record of the run as a whole


def latest_uploads(tx: Transaction, project_id: int, env: Env, limit: int) -> list[Source]:
    """Newest run first."""
    return _latest(tx, project_id, env, limit)


def latest_probed_uploads(tx: Transaction, project_id: int, env: Env, limit: int) -> list[Source]:
    """Newest run first."""
    return _latest(tx, project_id, env, limit, uploads.c.probe.is_not(None))


def _latest(
    tx: Transaction, project_id: int, env: Env, limit: int, *conditions: ColumnElement[bool]
) -> list[Source]:
    query = select(*uploads.c["id", "producers", "probe"]).join(runs)
    query = query.where(runs.c.project_id == project_id, runs.c.env == env.value, *conditions)
    rows = tx.execute(query.order_by(runs.c.at.desc(), uploads.c.id.desc()).limit(limit))
    return [Source(row.id, env, tuple(row.producers), row.probe) for row in rows]


def run_keys(tx: Transaction, project_name: str) -> list[str]:
    query = select(uploads.c.run).join_from(uploads, projects).distinct()
    own = projects.c.name == project_name, uploads.c.env == Env.CI.value, uploads.c.run.is_not(None)
    return list(tx.scalars(query.where(*own)))


def uploads_with_key(tx: Transaction, project_id: int, key: str, *, imported: bool) -> list[StoredUpload]:
    """`run --repeat` numbers its rounds after the key."""
    query = select(uploads.c.id).where(
        uploads.c.project_id == project_id,
        uploads.c.run.in_([key, f"{key}/1"]),
        uploads.c.imported.is_(True) if imported else uploads.c.imported.is_not(True),
    )
    return list(get_uploads(tx, list(tx.scalars(query))).values())
