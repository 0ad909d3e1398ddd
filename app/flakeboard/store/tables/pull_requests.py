from sqlalchemy import Column, Integer, Table

from flakeboard.store.tables.base import Instant, metadata, owner

# Neither GitHub nor GitLab can create a comment only if there is none, so jobs take turns here.
comment_locks = Table(
    "comment_locks",
    metadata,
    owner("projects", "project_id", primary_key=True),
    Column("pull_request", Integer, primary_key=True, autoincrement=False),
    Column("expires_at", Instant, nullable=False),
)
