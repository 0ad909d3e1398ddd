"""Keep the verdicts that a pass gives the gate before it ends."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("projects", sa.Column("early_version", sa.Integer(), nullable=False, server_default="0"))
    op.add_column(
        "projects", sa.Column("early_after_upload", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column("analyses", sa.Column("early_verdicts", sa.Text()))
