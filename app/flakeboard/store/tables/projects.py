"""Projects, with their CODEOWNERS, the owners that it gives each test, and their allow-lists."""

from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, Table, UniqueConstraint

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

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
    Column("early_version", Integer, nullable=False, server_default="0"),
    Column("early_after_upload", Integer, nullable=False, server_default="0"),
    sqlite_autoincrement=True,
)

codeowners = Table(
    "codeowners",
    metadata,
    owner("projects", "project_id", primary_key=True),
    Column("revision", AnyText, nullable=False),
    Column("hash", LargeBinary, nullable=False),  # of `body`
    Column("applied_through", Integer, nullable=False),  # tests with a higher id have yet to get owners
    Column("body", AnyText, nullable=False),
)

test_owners = Table(
    "test_owners",
    metadata,
    owner("tests", "test_id", primary_key=True),
    Column("owner", AnyText, primary_key=True),
    owner("projects", "project_id"),
    Index(None, "project_id", "owner"),
)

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
