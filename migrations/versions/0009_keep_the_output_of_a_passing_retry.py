"""Keep, with a failure, the output of the retry that then passed."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    # SQLite rebuilds the table, which is safe while no other refers to it.
    with op.batch_alter_table("failures") as failures:
        failures.add_column(sa.Column("passing_output_id", sa.Integer(), nullable=True))
        failures.create_foreign_key(
            op.f("fk_failures_passing_output_id"), "texts", ["passing_output_id"], ["id"]
        )
    op.create_index(op.f("ix_failures_passing_output_id"), "failures", ["passing_output_id"])
