"""Takes in the files that an upload's failed attempts name, and gives them out again."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from flakeboard.domain.attachments import Attachment
from flakeboard.domain.errors import InvalidError, NotFoundError, TooLargeError
from flakeboard.domain.projects import Project
from flakeboard.domain.wording import label
from flakeboard.services.backend import Backend
from flakeboard.settings import Settings
from flakeboard.store.database import Transaction
from flakeboard.store.results import attachments, uploads


@dataclass(frozen=True, slots=True)
class Room:
    """The most bytes that an upload's next attachment may have, and the limit that sets it."""

    bytes: int
    limit: str


@dataclass(frozen=True, slots=True)
class MissingFiles:
    paths: list[str]
    room: Room


def missing_attachments(backend: Backend, project: Project, upload_id: int) -> MissingFiles:
    """None are missing where attachments are turned off, so that uploaders have nothing to warn of."""
    with backend.database.read() as tx:
        uploads.get_upload(tx, project.id, upload_id)
        named = attachments.named_paths(tx, upload_id) if backend.settings.max_attachment_bytes else []
        stored = attachments.stored_paths(tx, upload_id)
        room = _room(tx, backend.settings, project, upload_id)
    return MissingFiles([path for path in named if path not in stored], room)


def attach(backend: Backend, project: Project, upload_id: int, path: str, content: BinaryIO) -> Room:
    """A path keeps its first file: when a report comes again, a later run may have overwritten it."""
    digest = hashlib.sha256()
    for chunk in iter(lambda: content.read(attachments.CHUNK_BYTES), b""):
        digest.update(chunk)
    size = content.tell()
    with backend.write(project) as tx:
        uploads.get_upload(tx, project.id, upload_id)
        if path not in attachments.named_paths(tx, upload_id, containing=path):
            raise InvalidError(
                f"No failed attempt of upload {upload_id} has [[ATTACHMENT|{label(path)}]] in its output. "
                "Give the path as the report does."
            )
        if path not in attachments.stored_paths(tx, upload_id):
            if not size:
                raise InvalidError("The file is empty. Send its content as the body.")
            if size > (room := _room(tx, backend.settings, project, upload_id)).bytes:
                raise TooLargeError(room.limit)
            attachments.add_attachment(tx, project.id, upload_id, path, content, digest.digest())
        return _room(tx, backend.settings, project, upload_id)


def get_attachment(backend: Backend, project: Project, attachment_id: int) -> Attachment:
    with backend.database.read() as tx:
        return attachments.get_attachment(tx, project.id, attachment_id)


def content_of(backend: Backend, attachment: Attachment) -> Iterator[bytes]:
    """In short transactions, so that a slow download holds no connection."""
    number = sent = 0
    while sent < attachment.size:
        with backend.database.read() as tx:
            chunks = attachments.read_chunks(tx, attachment.id, number)
        if not chunks:
            raise NotFoundError("The attachment was deleted during its download.")
        number += len(chunks)
        sent += sum(map(len, chunks))
        yield b"".join(chunks)


def _room(tx: Transaction, settings: Settings, project: Project, upload_id: int) -> Room:
    used = attachments.usage(tx, project.id, upload_id)

    def under(setting: str, limit: str, taken: int = 0, remedy: str = "Raise") -> Room:
        most = getattr(settings, setting)
        sentence = f"{limit.format(f'{most:,}')} {remedy} FLAKEBOARD_{setting.upper()} on the server."
        return Room(max(0, most - taken), sentence)

    by_count = under("max_upload_attachments", "An upload may have {} attachments.", used.upload_files)
    if not by_count.bytes:
        return by_count
    return min(
        under("max_attachment_bytes", "An attachment may have {} bytes."),
        under("max_sent_bytes", "A request may have {} bytes."),
        under("max_upload_attachment_bytes", "An upload's attachments may have {} bytes.", used.upload_bytes),
        under(
            "max_project_attachment_bytes",
            "A project's attachments may have {} bytes.",
            used.project_bytes,
            "Shorten its retention, or raise",
        ),
        key=lambda room: room.bytes,
    )
