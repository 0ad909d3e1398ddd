"""Gets uploads to the server: with retries for a new one, and in order for those in the spool."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import spool
from .attachments import Attached, send_attachments
from .config import ServerConfig
from .transport import InvalidRequestError, RefusedError, ServerError, UnreachableError, exchange
from .upload import PendingUpload

BACK_OFF = (0.5, 1.0, 2.0)  # seconds before each retry: enough to ride out a restart
_PATIENCE = 20.0  # seconds for a receipt, plus the time that a busy server takes to read the body
_SLOWEST_READING = 100_000  # compressed bytes a second


@dataclass
class Flushed:
    sent: int = 0
    waiting: int = 0
    warnings: list[str] = field(default_factory=list)
    obstacle: ServerError | None = None  # why some are still waiting


def send(
    destination: ServerConfig,
    upload: PendingUpload,
    back_off: Sequence[float] = (),
    sleep: Callable[[float], None] = time.sleep,
) -> dict[str, Any]:
    """Returns the server's receipt. Retrying is safe, since the server recognises what it already has."""
    deadline = destination.deadline
    deadline.left += _reading_seconds(upload)
    for pause in back_off:
        try:
            return _post(destination, upload)
        except UnreachableError as error:
            # The jitter keeps a job's shards from coming back all at once.
            wait = (error.retry_after or 0) + pause * random.uniform(0.75, 1.25)
            if wait >= deadline.left:
                raise
            deadline.pause(wait, sleep)
    return _post(destination, upload)


def flush(destination: ServerConfig, waiting: spool.Spool, seconds: float) -> Flushed:
    """Sends what waits for this server, oldest first, and starts on no more after `seconds`.

    Given `math.inf` it sends everything, and each upload that is stored restarts the deadline.
    """
    flushed, deadline = Flushed(), destination.deadline
    # A backlog must leave most of the time to the upload that the command is there for.
    share = seconds if seconds == math.inf else min(seconds, deadline.left / 3)
    end = time.monotonic() + share
    barred = set()
    for entry in waiting.entries():
        if time.monotonic() > end:
            break
        try:
            upload = spool.load(entry)
            if upload.project in barred:
                continue
            deadline.left += _reading_seconds(upload)
            receipt = _post(destination, upload, max(share, deadline.seconds / 3) + _reading_seconds(upload))
            flushed.sent += 1
            flushed.warnings += _send_spooled_attachments(destination, upload.project, receipt["id"], entry)
            if seconds == math.inf:
                deadline.restart()
        except OSError:
            continue  # another process has sent it
        except ValueError as error:
            flushed.warnings.append(f"A damaged upload was dropped from the spool: {error}.")
        except InvalidRequestError as error:
            flushed.warnings.append(f"An upload from the spool was refused, and dropped: {error}")
        except ServerError as error:
            flushed.obstacle = error
            if isinstance(error, RefusedError):
                barred.add(upload.project)  # a token is good for one project
            elif error.status != 500:  # a 500 may be about this upload, which must not block the rest
                break
            continue
        spool.discard_upload(entry)
    flushed.waiting = len(waiting.entries())
    return flushed


def _send_spooled_attachments(
    destination: ServerConfig, project: str, upload_id: int, entry: Path
) -> list[str]:
    """They get one try: a file that a proxy chokes on must not slow every command for a month."""
    attached = Attached()
    send_attachments(destination, project, upload_id, spool.attachments_of(entry), attached)
    lost = [f"Attachments from the spool were dropped. {attached.obstacle}"] if attached.obstacle else []
    return attached.warnings + lost


def no_receipt(destination: ServerConfig) -> UnreachableError:
    return UnreachableError(f"{destination.url} answered, but not with a receipt. Check the address.", 200)


def _reading_seconds(upload: PendingUpload) -> float:
    return len(upload.body) / _SLOWEST_READING


def _post(destination: ServerConfig, upload: PendingUpload, timeout: float = math.inf) -> dict[str, Any]:
    path = f"/api/v1/projects/{upload.project}/uploads"
    silence = _PATIENCE + _reading_seconds(upload)
    receipt = exchange(
        destination, "POST", path, upload.parameters, upload.body, upload.content_type, timeout, silence
    )
    if not isinstance(receipt, dict) or not isinstance(receipt.get("attempts"), dict):
        raise no_receipt(destination)
    if type(receipt.get("id")) is not int and "dry_run" not in upload.parameters:
        raise no_receipt(destination)
    return receipt
