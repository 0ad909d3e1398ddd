"""Finds the uploads that tested the default branch as it was committed."""

from collections.abc import Iterator

from sqlalchemy import select

from flakeboard.domain.history import Upload
from flakeboard.domain.quarantine.this_change import is_merged
from flakeboard.store import uploads as stored
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.uploads import uploads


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
