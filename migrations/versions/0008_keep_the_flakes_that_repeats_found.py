"""Keep the flakes that `run --repeat-new` found, for the answer on the pull request."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "new_flakes",
        sa.Column("upload_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("test", "summary", "failure", "command")),
        sa.ForeignKeyConstraint(["upload_id"], ["uploads.id"], "fk_new_flakes_upload_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("upload_id", "position", name="pk_new_flakes"),
    )
