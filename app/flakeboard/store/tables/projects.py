from sqlalchemy import Boolean, Column, Integer, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", AnyText, nullable=False, unique=True),
    Column("created_at", Instant, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("default_branch", AnyText),
    Column("window_days", Integer, nullable=False),
    Column("retention_days", Integer, nullable=False),
    Column("generation", AnyText, nullable=False),
    Column("data_version", Integer, nullable=False),
    Column("analysed_version", Integer, nullable=False),
    Column("analysed_by", AnyText),  # the release whose rules were used
    Column("analysis_error", AnyText),
    sqlite_autoincrement=True,
)
