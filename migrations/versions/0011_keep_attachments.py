"""Keep the screenshots, traces and other files of failed attempts."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def _owner(table: str, column: str, owner: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{owner}.id"], f"fk_{table}_{column}", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "attachment_files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        _owner("attachment_files", "project_id", "projects"),
        sa.PrimaryKeyConstraint("id", name="pk_attachment_files"),
        sa.UniqueConstraint("project_id", "hash", name="uq_attachment_files_project_id_hash"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "attachment_chunks",
        sa.Column("file_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        _owner("attachment_chunks", "file_id", "attachment_files"),
        sa.PrimaryKeyConstraint("file_id", "number", name="pk_attachment_chunks"),
    )
    op.create_table(
        "attachments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("upload_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("file_id", sa.Integer(), nullable=False),
        _owner("attachments", "upload_id", "uploads"),
        sa.ForeignKeyConstraint(["file_id"], ["attachment_files.id"], "fk_attachments_file_id"),
        sa.PrimaryKeyConstraint("id", name="pk_attachments"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_attachments_upload_id", "attachments", ["upload_id"])
    op.create_index("ix_attachments_file_id", "attachments", ["file_id"])
