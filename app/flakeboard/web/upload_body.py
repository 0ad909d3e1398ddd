"""The reports in the body of an upload, which is one file or a multipart form of them."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import BinaryIO

from anyio.lowlevel import checkpoint
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.junit.sources import UNNAMED

_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Body:
    files: list[tuple[str, BinaryIO]]
    fields: dict[str, str]  # the other parts of a multipart form


class _WholeFormParser(MultiPartParser):
    """Starlette's parser takes a form that stops short, and would drop its later files silently."""

    reached_end = False

    def on_end(self) -> None:
        self.reached_end = True


@asynccontextmanager
async def open_body(headers: Headers, received: BinaryIO, max_files: int) -> AsyncIterator[Body]:
    if not headers.get("content-type", "").lower().startswith("multipart/form-data"):
        yield Body([(UNNAMED, received)], {})
        return
    async with aclosing(_chunks(received)) as chunks:
        parser = _WholeFormParser(headers, chunks, max_files=max_files)
        try:
            form = await parser.parse()
        except MultiPartException as error:
            raise _unreadable_form(error.message) from None
    try:
        if not parser.reached_end:
            raise _unreadable_form("It is truncated.")
        parts = form.multi_items()
        files = [(part.filename or name, part.file) for name, part in parts if isinstance(part, UploadFile)]
        if not files:
            raise InvalidError("The form holds no file. With curl, write -F report=@junit.xml.")
        yield Body(files, {name: part for name, part in parts if isinstance(part, str)})
    finally:
        await form.close()


async def _chunks(file: BinaryIO) -> AsyncGenerator[bytes]:
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk
        await checkpoint()  # a large form must not hold up other requests


def _unreadable_form(cause: str) -> Exception:
    if cause.startswith("Too many files"):
        return TooLargeError(f"{cause} Send them in parts, or raise FLAKEBOARD_MAX_FILES on the server.")
    return InvalidError(f"The multipart form cannot be read: {cause} Send the report as the body instead.")
