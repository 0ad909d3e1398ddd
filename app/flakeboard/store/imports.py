"""Finds what an import and a live job have each stored of one CI run."""

from sqlalchemy import select

from flakeboard.domain.origin import Env
from flakeboard.domain.records import StoredUpload
from flakeboard.store.database import Transaction
from flakeboard.store.tables.projects import projects
from flakeboard.store.tables.uploads import uploads
from flakeboard.store.uploads import get_uploads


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
