"""Each project's allow-list."""

from datetime import datetime

from sqlalchemy import delete, insert, select, update

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.hazards.resources import AllowedResource
from flakeboard.store.database import Transaction
from flakeboard.store.tables.projects import allowed_resources

_COLUMNS = allowed_resources.c["id", "pattern", "reason", "created_by", "created_at"]


def list_allowed(tx: Transaction, project_id: int) -> list[AllowedResource]:
    query = select(*_COLUMNS).where(allowed_resources.c.project_id == project_id)
    return [AllowedResource(*row) for row in tx.execute(query.order_by(allowed_resources.c.id))]


def add_allowed(
    tx: Transaction, project_id: int, pattern: str, reason: str, actor: str | None, now: datetime
) -> AllowedResource:
    row = {
        "project_id": project_id,
        "pattern": pattern,
        "reason": reason,
        "created_by": actor,
        "created_at": now,
    }
    return AllowedResource(*tx.execute(insert(allowed_resources).returning(*_COLUMNS), row).one())


def change_reason(tx: Transaction, allowed_id: int, reason: str) -> AllowedResource:
    change = update(allowed_resources).where(allowed_resources.c.id == allowed_id).values(reason=reason)
    return AllowedResource(*tx.execute(change.returning(*_COLUMNS)).one())


def remove_allowed(tx: Transaction, project_id: int, allowed_id: int) -> None:
    which = (allowed_resources.c.project_id == project_id) & (allowed_resources.c.id == allowed_id)
    if not tx.execute(delete(allowed_resources).where(which)).rowcount:
        raise NotFoundError(f"The allow-list has no entry {allowed_id}. It may have been removed already.")
