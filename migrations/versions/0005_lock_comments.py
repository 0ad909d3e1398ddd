"""Let one job at a time create a pull request's comment."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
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
