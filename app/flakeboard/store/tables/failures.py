"""Failed attempts, with their texts, signatures and attachments."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, LargeBinary, Table, UniqueConstraint

from flakeboard.store.tables.base import AnyText, metadata, owner

# Each distinct content of a project.
attachment_files = Table(
    "attachment_files",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("projects", "project_id"),
    Column("hash", LargeBinary, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("media_type", AnyText, nullable=False),
    UniqueConstraint("project_id", "hash"),
    sqlite_autoincrement=True,
)

# In pieces, so that no upload, download or backup holds whole files in memory.
attachment_chunks = Table(
    "attachment_chunks",
    metadata,
    owner("attachment_files", "file_id", primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

# One belongs to every failed attempt of its upload whose output names its path.
attachments = Table(
    "attachments",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("uploads", "upload_id", index=True),
    Column("path", AnyText, nullable=False),
    Column("file_id", Integer, ForeignKey("attachment_files.id"), nullable=False, index=True),
    sqlite_autoincrement=True,
)


def _distinct_texts(name: str, *more: Column[int]) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Integer, primary_key=True),
        owner("projects", "project_id"),
        Column("hash", LargeBinary, nullable=False),
        Column("text", AnyText, nullable=False),
        *more,
        UniqueConstraint("project_id", "hash"),
        sqlite_autoincrement=True,  # packs hold these ids
    )


signatures = _distinct_texts("signatures", Column("masking_version", Integer, nullable=False))
observations = _distinct_texts("observations")
texts = _distinct_texts("texts")

failures = Table(
    "failures",
    metadata,
    owner("uploads", "upload_id", primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    owner("tests", "test_id"),
    Column("retry", Integer, nullable=False),
    owner("signatures", "signature_id", index=True),
    # Null where the report said nothing.
    Column("type_id", Integer, ForeignKey("texts.id"), index=True),
    Column("message_id", Integer, ForeignKey("texts.id"), index=True),
    Column("text_id", Integer, ForeignKey("texts.id"), index=True),
    Column("output_id", Integer, ForeignKey("texts.id"), index=True),
    Column("passing_output_id", Integer, ForeignKey("texts.id"), index=True),
    Index(None, "test_id", "upload_id"),
)
