"""Queries about attachments and their contents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from sqlalchemy import delete, exists, func, insert, select

from flakeboard.domain.attachments import Attachment, media_type_of
from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.records import FailedAttempt
from flakeboard.probe.reporting.attachment_paths import MARKER, paths_in
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.failures import attachment_chunks as chunks
from flakeboard.store.tables.failures import attachment_files as files
from flakeboard.store.tables.failures import attachments, failures, texts

CHUNK_BYTES = 1 << 16  # a backup holds 500 rows at a time
_CHUNKS_AT_ONCE = 16
_FIELDS = (attachments.c.id, attachments.c.path, files.c.size, files.c.media_type)


@dataclass(frozen=True, slots=True)
class Usage:
    """Equal files count once towards the bytes."""

    upload_files: int
    upload_bytes: int
    project_bytes: int


def usage(tx: Transaction, project_id: int, upload_id: int) -> Usage:
    own = attachments.c.upload_id == upload_id
    size = select(func.sum(files.c.size))
    return Usage(
        tx.scalar(select(func.count()).where(own)) or 0,
        int(tx.scalar(size.where(files.c.id.in_(select(attachments.c.file_id).where(own)))) or 0),
        int(tx.scalar(size.where(files.c.project_id == project_id)) or 0),
    )


def named_paths(tx: Transaction, upload_id: int, containing: str = MARKER) -> list[str]:
    """The paths in those outputs of the upload's failed attempts that contain a text."""
    outputs = select(failures.c.output_id).where(failures.c.upload_id == upload_id)
    query = select(texts.c.text).where(texts.c.id.in_(outputs))
    found = tx.scalars(query.where(texts.c.text.contains(containing, autoescape=True)).order_by(texts.c.id))
    return list(dict.fromkeys(path for output in found for path in paths_in(output)))


def stored_paths(tx: Transaction, upload_id: int) -> set[str]:
    return set(tx.scalars(select(attachments.c.path).where(attachments.c.upload_id == upload_id)))


def add_attachment(
    tx: Transaction, project_id: int, upload_id: int, path: str, content: BinaryIO, digest: bytes
) -> None:
    known = tx.scalar(select(files.c.id).where(files.c.project_id == project_id, files.c.hash == digest))
    file_id = known or _add_file(tx, project_id, content, digest)
    tx.execute(insert(attachments), {"upload_id": upload_id, "path": path, "file_id": file_id})


def _add_file(tx: Transaction, project_id: int, content: BinaryIO, digest: bytes) -> int:
    size = content.seek(0, 2)
    content.seek(0)
    row = {
        "project_id": project_id,
        "hash": digest,
        "size": size,
        "media_type": media_type_of(content.read(64)),
    }
    file_id: int = tx.execute(insert(files).returning(files.c.id), row).scalar_one()
    content.seek(0)
    for batch in batches(enumerate(iter(lambda: content.read(CHUNK_BYTES), b"")), _CHUNKS_AT_ONCE):
        tx.execute(insert(chunks), [{"file_id": file_id, "number": n, "data": data} for n, data in batch])
    return file_id


def get_attachment(tx: Transaction, project_id: int, attachment_id: int) -> Attachment:
    query = select(*_FIELDS).join_from(attachments, files).where(files.c.project_id == project_id)
    if row := tx.execute(query.where(attachments.c.id == attachment_id)).first():
        return Attachment(*row)
    raise NotFoundError(f"The project has no attachment {attachment_id}. It goes when its run does.")


def read_chunks(tx: Transaction, attachment_id: int, start: int) -> Sequence[bytes]:
    """The next few, from that number on."""
    file_id = select(attachments.c.file_id).where(attachments.c.id == attachment_id).scalar_subquery()
    query = select(chunks.c.data).where(chunks.c.file_id == file_id, chunks.c.number >= start)
    return tx.scalars(query.order_by(chunks.c.number).limit(_CHUNKS_AT_ONCE)).all()


def with_attachments(tx: Transaction, attempts: Iterable[FailedAttempt]) -> list[FailedAttempt]:
    named = [(attempt, paths_in(attempt.failure.output)) for attempt in attempts]
    query = select(attachments.c.upload_id, *_FIELDS).join_from(attachments, files)
    stored = {
        (row.upload_id, row.path): Attachment(*row[1:])
        for batch in batches({attempt.upload for attempt, paths in named if paths})
        for row in tx.execute(query.where(attachments.c.upload_id.in_(batch)))
    }
    return [
        replace(each, attachments=tuple(filter(None, (stored.get((each.upload, path)) for path in paths))))
        for each, paths in named
    ]


def delete_unused_files(tx: Transaction, project_id: int) -> None:
    unused = ~exists().where(attachments.c.file_id == files.c.id)
    tx.execute(delete(files).where(files.c.project_id == project_id, unused))
