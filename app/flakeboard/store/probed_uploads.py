"""Which of a project's latest uploads came from the probe."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select

from flakeboard.domain.origin import Env
from flakeboard.store.database import Transaction
from flakeboard.store.tables.uploads import uploads


@dataclass(frozen=True, slots=True)
class Source:
    upload: int
    env: Env
    producers: tuple[str, ...]
    probe: str | None  # its record of the run as a whole


def latest_uploads(tx: Transaction, project_id: int, env: Env, limit: int) -> list[Source]:
    """Newest first."""
    return _latest(tx, limit, uploads.c.project_id == project_id, uploads.c.env == env.value)


def latest_probed_uploads(tx: Transaction, project_id: int, env: Env, limit: int) -> list[Source]:
    """Newest first."""
    conditions = (
        uploads.c.project_id == project_id,
        uploads.c.env == env.value,
        uploads.c.probe.is_not(None),
    )
    return _latest(tx, limit, *conditions)


def _latest(tx: Transaction, limit: int, *conditions: ColumnElement[bool]) -> list[Source]:
    at = func.coalesce(uploads.c.started_at, uploads.c.received_at)
    query = select(*uploads.c["id", "env", "producers", "probe"]).where(*conditions)
    rows = tx.execute(query.order_by(at.desc(), uploads.c.id.desc()).limit(limit))
    return [Source(row.id, Env(row.env), tuple(row.producers), row.probe) for row in rows]
