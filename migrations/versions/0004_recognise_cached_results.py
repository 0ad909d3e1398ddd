"""Recognise cached results, and names that change from run to run."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("uploads", sa.Column("cached", sa.Integer(), server_default="0", nullable=False))
    op.add_column("uploads", sa.Column("cached_failures", sa.Integer(), server_default="0", nullable=False))
    op.add_column("packs", sa.Column("cached", sa.LargeBinary(), nullable=True))
    op.create_table(
        "report_digests",
        sa.Column("upload_id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("first_stamp", sa.BigInteger(), nullable=True),
        sa.Column("last_stamp", sa.BigInteger(), nullable=True),
        sa.Column("suites", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], "fk_report_digests_project_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["upload_id"], ["uploads.id"], "fk_report_digests_upload_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("upload_id", name="pk_report_digests"),
    )
    op.create_index("ix_report_digests_project_id_content", "report_digests", ["project_id", "content"])
    op.create_index("ix_report_digests_project_id_last_stamp", "report_digests", ["project_id", "last_stamp"])

    op.add_column("test_literals", sa.Column("pattern_hash", sa.LargeBinary(), nullable=True))
    op.add_column("test_literals", sa.Column("other_spellings", sa.JSON(), nullable=True))
    op.add_column("test_literals", sa.Column("last_job", sa.LargeBinary(), nullable=True))
    # Until now a name with a UUID was stored under its masked key.
    op.execute(
        "UPDATE test_literals SET pattern_hash = (SELECT key_hash FROM tests WHERE tests.id = test_id)"
    )
    op.create_index(
        "ix_test_literals_project_id_pattern_hash", "test_literals", ["project_id", "pattern_hash"]
    )
