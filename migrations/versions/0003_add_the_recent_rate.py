"""Add the recent rate of a test, to sort by. The next analysis fills it."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("assessments", sa.Column("recent_rate", sa.Double(), nullable=True))
