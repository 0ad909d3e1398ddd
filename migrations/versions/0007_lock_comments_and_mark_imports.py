"""Let one job at a time create a pull request's comment, and mark the uploads of an import."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("uploads", sa.Column("imported", sa.Boolean(), nullable=True))
    op.create_index("ix_uploads_project_id_run", "uploads", ["project_id", "run"])
    op.create_table(
        "comment_locks",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("pull_request", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], "fk_comment_locks_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "pull_request", name="pk_comment_locks"),
    )
