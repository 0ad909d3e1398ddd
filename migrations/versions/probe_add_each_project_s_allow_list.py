"""Add each project's allow-list."""

import sqlalchemy as sa
from alembic import op

revision = "probe"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "allowed_resources",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("pattern", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_allowed_resources_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_allowed_resources")),
        sa.UniqueConstraint("project_id", "pattern", name=op.f("uq_allowed_resources_project_id_pattern")),
        sqlite_autoincrement=True,
    )
