from sqlalchemy import Boolean, Column, Integer, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

# Kept apart from uploads, since a hunt provokes failures and would distort every natural rate.
hunts = Table(
    "hunts",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id", index=True),
    owner("tests", "test_id", index=True),
    Column("hunted_as", AnyText, nullable=False),  # the name that the command was given
    Column("reproduced", Boolean, nullable=False),
    Column("account", AnyText, nullable=False),  # JSON
    Column("origin", AnyText, nullable=False),  # JSON
    Column("at", Instant, nullable=False),
    sqlite_autoincrement=True,  # cases hold these ids
)

replays = Table(
    "replays",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("hunts", "hunt_id", index=True),
    Column("failures", Integer, nullable=False),
    Column("runs", Integer, nullable=False),
    Column("origin", AnyText, nullable=False),  # JSON
    Column("at", Instant, nullable=False),
    sqlite_autoincrement=True,
)
