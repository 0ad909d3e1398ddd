"""The results of the last analysis. All of it can be worked out again from the uploads."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

analyses = Table(
    "analyses",
    metadata,
    owner("projects", "project_id", primary_key=True),
    Column("finished_at", Instant, nullable=False),
    Column("window_start", Instant),
    Column("window_end", Instant),
    Column("capped", Boolean, nullable=False),
    Column("overview", AnyText, nullable=False),
    Column("suggested_renames", AnyText, nullable=False),
    # Every upload changes the counts of every test, so they are one value and not a row each.
    Column("tallies", LargeBinary, nullable=False),
    Column("early_verdicts", AnyText),  # of the next pass, while it is under way
)

assessments = Table(
    "assessments",
    metadata,
    owner("tests", "test_id", primary_key=True),
    owner("projects", "project_id"),
    Column("impact", Double, nullable=False),
    Column("flake_rate", Double),
    Column("hash", LargeBinary, nullable=False),
    Column("body", AnyText, nullable=False),
    Column("recent_rate", Double),
    Index(None, "project_id", "impact"),
)

findings = Table(
    "findings",
    metadata,
    owner("tests", "test_id", primary_key=True),
    Column("kind", AnyText, primary_key=True),
    Column("side", AnyText, primary_key=True),
    owner("projects", "project_id"),
    Column("summary", AnyText, nullable=False),
    Column("appeared_at", Instant, nullable=False),
    Column("appeared_with", Integer, nullable=False),  # the project's newest upload at the time
    Index(None, "project_id", "kind"),
)
