"""Attachments as the API shows them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attachment:
    """`url` is the path that downloads it. `command` opens a Playwright trace, and is otherwise null."""

    name: str
    url: str
    size: int
    media_type: str
    command: str | None


@dataclass(frozen=True)
class Room:
    """The most bytes that an upload's next file may have, and a sentence about the limit that says so."""

    bytes: int
    limit: str


@dataclass(frozen=True)
class MissingAttachments:
    """The paths that an upload's failed attempts name, and that have no file yet."""

    paths: list[str]
    room: Room
