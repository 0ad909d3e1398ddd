"""Receives the body of an upload, one file or a multipart form, and gives projects turns at the workers."""

import errno
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, TypeVar, cast

from anyio import Semaphore, fail_after, to_thread
from anyio.lowlevel import checkpoint
from fastapi import Request
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from flakeboard.domain.errors import DiskFullError, InvalidError, TooLargeError, UnavailableError
from flakeboard.junit.sources import UNNAMED
from flakeboard.services.backend import Backend
from flakeboard.web.middleware.load_limits import lift_body_limit

_CHUNK_BYTES = 1 << 16

STALL_SECONDS = 120  # a client that vanished without hanging up must not keep its place
IN_MEMORY_BYTES = 250_000  # a larger body waits in a temporary file
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class UploadBody:
    files: list[tuple[str, BinaryIO]]
    fields: dict[str, str]  # the other parts of a multipart form


class _WholeFormParser(MultiPartParser):
    """Starlette's parser takes a form that stops short, and would drop its later files silently."""

    reached_end = False

    def on_end(self) -> None:
        self.reached_end = True


@asynccontextmanager
async def open_body(headers: Headers, received: BinaryIO, max_files: int) -> AsyncIterator[UploadBody]:
    if not headers.get("content-type", "").lower().startswith("multipart/form-data"):
        yield UploadBody([(UNNAMED, received)], {})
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
        yield UploadBody(files, {name: part for name, part in parts if isinstance(part, str)})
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


@dataclass(slots=True)
class _ProjectQueue:
    turns: Semaphore
    admitted: int = 0


class UploadQueue:
    """Uploads wait here without holding a thread. Waiting in the thread pool, they would stall every page.

    One project never gets all the workers or the whole queue, so its flood holds up no other.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._settings = backend.settings
        self._turns = Semaphore(backend.settings.workers + 1)
        self._projects: dict[str, _ProjectQueue] = {}
        self._admitted = 0
        backend.metrics.uploads_waiting.set_function(lambda: self._admitted)

    async def take(self, request: Request, work: Callable[[UploadBody], Result]) -> Result:
        """Receive the whole body, then call `work` with it in a thread."""
        project = request.path_params.get("project", "").lower()
        if self._admitted >= self._settings.max_waiting_uploads and project in self._projects:
            raise UnavailableError("Too many uploads are waiting. Nothing was stored; send it again shortly.")
        queue = self._projects.setdefault(project, _ProjectQueue(Semaphore(self._settings.workers)))
        queue.admitted += 1
        self._admitted += 1
        try:
            return await self._take_in_turn(request, queue, work)
        except DiskFullError:
            self._backend.disk_full_at = time.monotonic()
            raise
        finally:
            self._admitted -= 1
            queue.admitted -= 1
            if not queue.admitted:
                del self._projects[project]

    async def _take_in_turn(
        self, request: Request, queue: _ProjectQueue, work: Callable[[UploadBody], Result]
    ) -> Result:
        lift_body_limit(request.scope)
        try:
            with cast(BinaryIO, SpooledTemporaryFile(IN_MEMORY_BYTES)) as file:
                await self._receive(request, file)
                # A form is taken apart only in its turn, since each of its small files is then in memory.
                async with (
                    queue.turns,
                    self._turns,
                    open_body(request.headers, file, self._settings.max_files) as body,
                ):
                    return await to_thread.run_sync(work, body)
        except TimeoutError:
            raise InvalidError(f"The upload stalled for {STALL_SECONDS} seconds. Send it again.") from None
        except OSError as error:
            raise (DiskFullError if error.errno in _OUT_OF_SPACE else UnavailableError)(
                f"The server cannot hold the upload in its temporary folder: {error.strerror}. "
                "Nothing was stored; free some disk space there and send it again."
            ) from error

    async def _receive(self, request: Request, file: BinaryIO) -> None:
        most = self._settings.max_sent_bytes
        too_large = TooLargeError(
            f"The upload is larger than {most:,} bytes. Compress it, send it in parts that share a `run`, "
            "or raise FLAKEBOARD_MAX_SENT_BYTES on the server."
        )
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        async with aclosing(request.stream()) as stream:
            while True:
                with fail_after(STALL_SECONDS):
                    chunk = await anext(stream, None)
                if chunk is None:
                    break
                if file.tell() + len(chunk) > most:
                    raise too_large
                file.write(chunk)
        file.seek(0)
