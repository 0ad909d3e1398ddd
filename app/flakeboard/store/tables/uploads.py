"""Runs, their uploads, and their pull requests."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id"),
    Column("key_hash", LargeBinary),  # null for an upload that is a run of its own
    Column("env", AnyText, nullable=False),
    Column("at", Instant, nullable=False),  # as `start_of_run` gives it
    Column("misdated", Boolean, nullable=False),  # every upload was dated in the future, or wholly cached
    UniqueConstraint("project_id", "key_hash"),
    Index(None, "project_id", "at"),
    sqlite_autoincrement=True,
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id"),
    owner("runs", "run_id", index=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("received_at", Instant, nullable=False),
    # Its origin.
    Column("env", AnyText, nullable=False),
    Column("commit", AnyText),
    Column("head_commit", AnyText),
    Column("branch", AnyText),
    Column("default_branch", AnyText),
    Column("dirty", Boolean),
    Column("tree", AnyText),
    Column("trigger", AnyText),
    Column("pull_request", Integer),
    # A JSON list, which is longer than all the rest and the same for every shard. Null if it is empty.
    Column("ancestors_id", Integer, ForeignKey("texts.id"), index=True),
    Column("merged_pull_requests", JSON, nullable=False),
    Column("run", AnyText),
    Column("run_attempt", Integer),
    Column("shard", AnyText),
    Column("job", AnyText),
    Column("variant", AnyText),
    Column("host", AnyText),
    Column("url", AnyText),
    Column("started_at", Instant),
    Column("utc_offset_seconds", Integer),
    Column("seed", AnyText),
    Column("load", Double),
    Column("imported", Boolean),
    # What its reports held.
    Column("tests", Integer, nullable=False),
    Column("passed", Integer, nullable=False),
    Column("failed", Integer, nullable=False),
    Column("skipped", Integer, nullable=False),
    Column("cached", Integer, nullable=False, server_default="0"),
    Column("cached_failures", Integer, nullable=False, server_default="0"),
    Column("seconds", Double),
    Column("files", Integer, nullable=False),
    Column("file_names", JSON, nullable=False, server_default="[]"),
    Column("producers", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("inner_variants", JSON, nullable=False),
    Column("in_order", Boolean, nullable=False),
    Column("probe", AnyText),
    Column("marked_outage", Boolean),
    UniqueConstraint("project_id", "fingerprint"),
    Index(None, "project_id", "id"),
    Index(None, "project_id", "run"),
    sqlite_autoincrement=True,
)

# Apart from `uploads`, so that listing uploads never reads their attempts.
packs = Table(
    "packs",
    metadata,
    owner("uploads", "upload_id", primary_key=True),
    Column("data", LargeBinary, nullable=False),
    Column("cached", LargeBinary),  # the ids of tests whose results a cache restored
)

# What an upload's reports are recognised by when they come again. A row for each suite would outweigh the
# results, so suites are packed, and found by the span of their time stamps.
report_digests = Table(
    "report_digests",
    metadata,
    owner("uploads", "upload_id", primary_key=True),
    owner("projects", "project_id"),
    Column("content", LargeBinary, nullable=False),
    Column("first_stamp", BigInteger),
    Column("last_stamp", BigInteger),
    Column("suites", LargeBinary, nullable=False),
    Index(None, "project_id", "content"),
    Index(None, "project_id", "last_stamp"),
)

# Neither GitHub nor GitLab can create a comment only if there is none, so jobs take turns here.
comment_locks = Table(
    "comment_locks",
    metadata,
    owner("projects", "project_id", primary_key=True),
    Column("pull_request", Integer, primary_key=True, autoincrement=False),
    Column("expires_at", Instant, nullable=False),
)

# What `run --repeat-new` found. The repeats themselves are not stored, so no flake rate counts them.
new_flakes = Table(
    "new_flakes",
    metadata,
    owner("uploads", "upload_id", primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("test", "summary", "failure", "command")),
)
