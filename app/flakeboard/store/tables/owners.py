"""Each project's CODEOWNERS, and the owners that it gives each test."""

from sqlalchemy import Column, Index, Integer, LargeBinary, Table

from flakeboard.store.tables.base import AnyText, metadata, owner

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
