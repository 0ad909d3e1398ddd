"""Add CODEOWNERS and the owners of tests."""

import sqlalchemy as sa
from alembic import op

revision = "owners"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "codeowners",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.Column("applied_through", sa.Integer(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_codeowners_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", name=op.f("pk_codeowners")),
    )
    op.create_table(
        "test_owners",
        sa.Column("test_id", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_test_owners_project_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["test_id"], ["tests.id"], name=op.f("fk_test_owners_test_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("test_id", "owner", name=op.f("pk_test_owners")),
    )
    op.create_index(
        op.f("ix_test_owners_project_id_owner"), "test_owners", ["project_id", "owner"], unique=False
    )
