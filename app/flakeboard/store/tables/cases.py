"""Cases and their timelines. A case is its `body`; the other columns repeat what lists filter and sort by."""

from sqlalchemy import Boolean, Column, Double, ForeignKeyConstraint, Index, Integer, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner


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
