from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    UniqueConstraint,
    text,
)

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

_IS_JOINED = text("joined_to IS NOT NULL")

tests = Table(
    "tests",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id"),
    Column("key_hash", LargeBinary, nullable=False),  # a key may be longer than Postgres will index
    Column("suite", AnyText, nullable=False),
    Column("classname", AnyText, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("file", AnyText),
    Column("stand_in", Boolean, nullable=False),
    Column("occurrence", Integer, nullable=False),
    Column("first_seen_at", Instant, nullable=False),
    Column("joined_to", Integer, ForeignKey("tests.id", ondelete="SET NULL"), index=True),
    Column("verdict", AnyText, nullable=False),
    UniqueConstraint("project_id", "key_hash"),
    Index(None, "project_id", "verdict"),
    # Nearly every read asks for a project's few renamed tests.
    Index(None, "project_id", "joined_to", sqlite_where=_IS_JOINED, postgresql_where=_IS_JOINED),
    sqlite_autoincrement=True,  # packs hold test ids, so none may ever be used again
)

# The first spelling of each test whose name holds a UUID, port, seed or time.
test_literals = Table(
    "test_literals",
    metadata,
    owner("tests", "test_id", primary_key=True),
    owner("projects", "project_id"),
    Column("literal_hash", LargeBinary, nullable=False),
    Column("first_digest", AnyText, nullable=False),  # of the reports that it came in, or their commit
    Column("recurs", Boolean, nullable=False),
    Column("pattern_hash", LargeBinary),
    Column("other_spellings", JSON),  # short hashes of the first few, each with one of where it was seen
    Column("last_job", LargeBinary),  # the run and variant that last had the test
    UniqueConstraint("project_id", "literal_hash"),
    Index(None, "project_id", "pattern_hash"),
)
