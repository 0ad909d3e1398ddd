from sqlalchemy import Column, Integer, Table, Text

from flakeboard.store.tables.base import Instant, metadata, owner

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
