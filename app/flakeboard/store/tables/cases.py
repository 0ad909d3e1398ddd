"""Cases, their timelines, hunts and quarantines.

A case is its `body`; the other columns repeat what lists filter and sort by.
"""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKeyConstraint, Index, Integer, Table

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

# Uploads and signatures have no foreign key here, so that the ruling outlives them.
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


def _of_a_case() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["project_id", "case_id"], ["cases.project_id", "cases.id"], ondelete="CASCADE"
    )


cases = Table(
    "cases",
    metadata,
    owner("projects", "project_id", primary_key=True),
    Column("id", Integer, primary_key=True, autoincrement=False),  # from 1 in each project
    Column("stage", AnyText, nullable=False),
    Column("resolution", AnyText),
    Column("kind", AnyText, nullable=False),
    Column("cause", AnyText),
    Column("clue", AnyText),
    Column("assignee", AnyText),
    Column("broken", Boolean, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("folded", Boolean, nullable=False),
    Column("verified", Boolean, nullable=False),
    Column("impact", Double, nullable=False),
    Column("opened_at", Instant, nullable=False),
    Column("updated_at", Instant, nullable=False),
    Column("closed_at", Instant),
    Column("duplicate_of", Integer),
    Column("words", AnyText, nullable=False),  # case-folded, for searching
    Column("body", AnyText, nullable=False),
    Index(None, "project_id", "stage", "impact"),
)

case_tests = Table(
    "case_tests",
    metadata,
    Column("project_id", Integer, primary_key=True),
    Column("case_id", Integer, primary_key=True),
    owner("tests", "test_id", primary_key=True, index=True),
    Column("about_failures", Boolean, nullable=False),
    _of_a_case(),
)

# Rows are only ever added.
case_events = Table(
    "case_events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", Integer, nullable=False),
    Column("case_id", Integer, nullable=False),
    Column("kind", AnyText, nullable=False),
    Column("at", Instant, nullable=False),
    Column("words", AnyText),  # of a comment, case-folded
    Column("body", AnyText, nullable=False),
    _of_a_case(),
    Index(None, "project_id", "case_id", "id"),
    sqlite_autoincrement=True,
)
