"""Receives the body of an upload, and lets only a few be read at a time."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, TypeVar, cast

from anyio import CapacityLimiter, fail_after, to_thread
from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from flakeboard.domain.errors import InvalidError, TooLargeError, UnavailableError
from flakeboard.services.backend import Backend
from flakeboard.web.load_limits import lift_body_limit

READ_AT_ONCE = 2  # parsing holds the interpreter, so more would only cost memory and slow the pages
STALL_SECONDS = 120  # a client that vanished without hanging up must not keep its place
IN_MEMORY_BYTES = 1_000_000  # a larger body waits in a temporary file

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Body:
    files: list[tuple[str, BinaryIO]]
    fields: dict[str, str]  # the other parts of a multipart form


class _WholeFormParser(MultiPartParser):
    """Starlette's parser takes a form that stops short, and would drop its later files silently."""

    reached_end = False

    def on_end(self) -> None:
        self.reached_end = True


class UploadQueue:
    """Uploads wait here without a thread. Waiting in the thread pool, they would stall every page."""

    def __init__(self, backend: Backend) -> None:
        self._settings = backend.settings
        backend.metrics.uploads_waiting.set_function(lambda: self._admitted)
        self._readers = CapacityLimiter(READ_AT_ONCE)
        self._admitted = 0

    async def take(self, request: Request, work: Callable[[Body], Result]) -> Result:
        """Receive the whole body, then call `work` with it in a thread."""
        if self._admitted >= self._settings.max_waiting_uploads:
            raise UnavailableError("Too many uploads are waiting. Nothing was stored; send it again shortly.")
        lift_body_limit(request.scope)
        self._admitted += 1
        try:
            async with aclosing(self._chunks(request)) as chunks, self._receive(request, chunks) as body:
                return await to_thread.run_sync(work, body, limiter=self._readers)
        except TimeoutError:
            raise InvalidError(f"The upload stalled for {STALL_SECONDS} seconds. Send it again.") from None
        except OSError as error:
            raise UnavailableError(
                f"The server cannot hold the upload in its temporary folder: {error.strerror}. "
                "Nothing was stored; free some disk space there and send it again."
            ) from error
        finally:
            self._admitted -= 1

    async def _chunks(self, request: Request) -> AsyncGenerator[bytes]:
        most, received = self._settings.max_sent_bytes, 0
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
                    return
                received += len(chunk)
                if received > most:
                    raise too_large
                yield chunk

    @asynccontextmanager
    async def _receive(self, request: Request, chunks: AsyncGenerator[bytes]) -> AsyncIterator[Body]:
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
                async for chunk in chunks:
                    file.write(chunk)
                file.seek(0)
                yield Body([("the uploaded report", cast(BinaryIO, file))], {})
            return
        parser = _WholeFormParser(request.headers, chunks, max_files=self._settings.max_files)
        try:
            form = await parser.parse()
        except MultiPartException as error:
            raise _unreadable_form(error.message) from None
        try:
            if not parser.reached_end:
                raise _unreadable_form("It is truncated.")
            parts = form.multi_items()
            files = [(p.filename or name, p.file) for name, p in parts if isinstance(p, UploadFile)]
            if not files:
                raise InvalidError("The form holds no file. With curl, write -F report=@junit.xml.")
            yield Body(files, {name: part for name, part in parts if isinstance(part, str)})
        finally:
            await form.close()


def _unreadable_form(cause: str) -> Exception:
    if cause.startswith("Too many files"):
        return TooLargeError(f"{cause} Send them in parts, or raise FLAKEBOARD_MAX_FILES on the server.")
    return InvalidError(f"The multipart form cannot be read: {cause} Send the report as the body instead.")
