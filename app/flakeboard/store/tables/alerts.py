"""Destinations, the outbox, and what has been alerted on already."""

from sqlalchemy import Column, Index, Integer, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

# The body holds the address and the secret, encrypted if the server has a key.
alert_destinations = Table(
    "alert_destinations",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id", index=True),
    Column("body", AnyText, nullable=False),
    sqlite_autoincrement=True,
)

# Alerts that wait to be gathered into a message.
alert_outbox = Table(
    "alert_outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("alert_destinations", "destination_id", index=True),
    Column("at", Instant, nullable=False),
    Column("body", AnyText, nullable=False),
)

alert_deliveries = Table(
    "alert_deliveries",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("alert_destinations", "destination_id", index=True),
    Column("message_id", AnyText, nullable=False),
    Column("headline", AnyText, nullable=False),
    Column("body", AnyText, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("state", AnyText, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("next_attempt_at", Instant),
    Column("last_attempt_at", Instant),
    Column("result", AnyText, nullable=False),
    Index(None, "state"),
    sqlite_autoincrement=True,
)

alert_memory = Table(
    "alert_memory",
    metadata,
    owner("projects", "project_id", primary_key=True),
    Column("topic", AnyText, primary_key=True),
    Column("subject", Integer, primary_key=True),  # a test, or a quarantine
    Column("at", Instant, nullable=False),
)

alert_watches = Table(
    "alert_watches",
    metadata,
    owner("projects", "project_id", primary_key=True),
    Column("began_at", Instant, nullable=False),
    Column("newest_upload", Integer, nullable=False),
    Column("basis", AnyText, nullable=False),
)
