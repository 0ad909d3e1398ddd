from sqlalchemy import Column, Integer, Table, UniqueConstraint

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

allowed_resources = Table(
    "allowed_resources",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id"),
    Column("pattern", AnyText, nullable=False),  # short enough for Postgres to index
    Column("reason", AnyText, nullable=False),
    Column("created_by", AnyText),
    Column("created_at", Instant, nullable=False),
    UniqueConstraint("project_id", "pattern"),
    sqlite_autoincrement=True,  # a stale page's Remove button must not hit a newer entry
)
