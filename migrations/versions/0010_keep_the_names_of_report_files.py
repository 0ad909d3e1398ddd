"""Keep the names of an upload's report files."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("uploads", sa.Column("file_names", sa.JSON(), nullable=False, server_default="[]"))
