from sqlalchemy import JSON, Boolean, Column, Integer, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

# A row stays when its quarantine ends.
quarantines = Table(
    "quarantines",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id", index=True),
    owner("tests", "test_id", index=True),
    Column("reason", AnyText, nullable=False),
    Column("owner", AnyText, nullable=False),
    Column("set_at", Instant, nullable=False),
    Column("set_by", AnyText),
    Column("expires_at", Instant, nullable=False),
    Column("any_failure", Boolean, nullable=False),
    Column("signatures", JSON, nullable=False),  # pairs of id and text
    Column("ending", AnyText),
    Column("ended_at", Instant),
    Column("ended_by", AnyText),
    sqlite_autoincrement=True,
)

# Uploads and signatures are named and not referred to, so that the record outlasts them.
quarantine_rulings = Table(
    "quarantine_rulings",
    metadata,
    owner("quarantines", "quarantine_id", primary_key=True),
    Column("upload_id", Integer, primary_key=True, autoincrement=False),
    Column("excused", Boolean, primary_key=True),
    Column("ground", AnyText, nullable=False),
    Column("why", AnyText, nullable=False),
    Column("signature_id", Integer, nullable=False),
    Column("signature", AnyText, nullable=False),
    Column("at", Instant, nullable=False),
)
