"""Gets uploads to the server: with retries for a new one, and in order for those in the spool."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import spool
from .config import Destination
from .transport import RefusedError, ServerError, UnreachableError, exchange
from .upload import Upload

BACK_OFF = (0.5, 1.0, 2.0)  # seconds before each retry: enough to ride out a restart
RETRY_SECONDS = 45.0  # no retry starts later than this
_PATIENCE = 20.0  # seconds for a receipt, plus the time that a busy server takes to read the body
_SLOWEST_READING = 100_000  # compressed bytes a second
_ABOUT_THE_UPLOAD = (400, 413, 422)  # no other token or address would help


@dataclass
class Flushed:
    sent: int = 0
    waiting: int = 0
    warnings: list[str] = field(default_factory=list)
    obstacle: ServerError | None = None  # why some are still waiting


def send(
    destination: Destination,
    upload: Upload,
    back_off: Sequence[float] = (),
    sleep: Callable[[float], None] = time.sleep,
) -> dict[str, Any]:
    """Returns the server's receipt. Retrying is safe, since the server recognises what it already has."""
    deadline = time.monotonic() + RETRY_SECONDS
    for pause in back_off:
        try:
            return _post(destination, upload)
        except UnreachableError as error:
            # The jitter keeps a job's shards from coming back all at once.
            wait = (error.retry_after or 0) + pause * random.uniform(0.75, 1.25)
            if time.monotonic() + wait > deadline:
                raise
            sleep(wait)
    return _post(destination, upload)


def is_hopeless(error: ServerError) -> bool:
    return isinstance(error, RefusedError) and error.status in _ABOUT_THE_UPLOAD


def flush(destination: Destination, waiting: spool.Spool, seconds: float) -> Flushed:
    """Sends what waits for this server, oldest first, and starts on no more after `seconds`."""
    flushed = Flushed()
    deadline = time.monotonic() + seconds
    barred = set()
    for entry in waiting.entries():
        if time.monotonic() > deadline:
            break
        try:
            upload = spool.load(entry)
            if upload.project in barred:
                continue
            _post(destination, upload)
            flushed.sent += 1
        except OSError:
            continue  # another process has sent it
        except ValueError as error:
            flushed.warnings.append(f"A damaged upload was dropped from the spool: {error}.")
        except ServerError as error:
            if not is_hopeless(error):
                flushed.obstacle = error
                if isinstance(error, RefusedError):
                    barred.add(upload.project)  # a token is good for one project
                elif error.status != 500:  # a 500 may be about this upload, which must not block the rest
                    break
                continue
            flushed.warnings.append(f"An upload from the spool was refused, and dropped: {error}")
        spool.discard(entry)
    flushed.waiting = len(waiting.entries())
    return flushed


def _post(destination: Destination, upload: Upload) -> dict[str, Any]:
    path = f"/api/v1/projects/{upload.project}/uploads"
    patience = _PATIENCE + len(upload.body) / _SLOWEST_READING
    receipt = exchange(
        destination, "POST", path, upload.parameters, upload.body, upload.content_type, patience
    )
    if not isinstance(receipt, dict) or "attempts" not in receipt:
        raise UnreachableError(f"{destination.url} answered, but not with a receipt. Check the address.", 200)
    return receipt
