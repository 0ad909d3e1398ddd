"""Add cases and their timelines."""

import sqlalchemy as sa
from alembic import op

revision = "cases"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "cases",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("resolution", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.Column("clue", sa.Text(), nullable=True),
        sa.Column("assignee", sa.Text(), nullable=True),
        sa.Column("broken", sa.Boolean(), nullable=False),
        sa.Column("waiting", sa.Boolean(), nullable=False),
        sa.Column("folded", sa.Boolean(), nullable=False),
        sa.Column("verified", sa.Boolean(), nullable=False),
        sa.Column("impact", sa.Double(), nullable=False),
        sa.Column("opened_at", sa.DateTime(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("closed_at", sa.DateTime(), nullable=True),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_cases_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "id", name=op.f("pk_cases")),
    )
    op.create_index(
        op.f("ix_cases_project_id_stage_impact"), "cases", ["project_id", "stage", "impact"], unique=False
    )
    op.create_table(
        "case_events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id", "case_id"],
            ["cases.project_id", "cases.id"],
            name=op.f("fk_case_events_project_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_case_events")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_case_events_project_id_case_id_id"),
        "case_events",
        ["project_id", "case_id", "id"],
        unique=False,
    )
    op.create_table(
        "case_tests",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("test_id", sa.Integer(), nullable=False),
        sa.Column("about_failures", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id", "case_id"],
            ["cases.project_id", "cases.id"],
            name=op.f("fk_case_tests_project_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["test_id"], ["tests.id"], name=op.f("fk_case_tests_test_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "case_id", "test_id", name=op.f("pk_case_tests")),
    )
    op.create_index(op.f("ix_case_tests_test_id"), "case_tests", ["test_id"], unique=False)
