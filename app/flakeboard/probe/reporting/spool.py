"""Uploads that wait for their server, one file each: a line of JSON, then the body. Never a token."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

from .upload import Upload

MOST_UPLOADS = 500
MOST_BYTES = 200_000_000
MOST_DAYS = 30
_YEAR_2001 = 978_307_200  # archives and reproducible builds give files dates before this


class Spool:
    """The uploads for one server. The bounds are shared with those for other servers.

    Several processes may use it at once: a file appears whole, and the server ignores a second copy.
    """

    def __init__(self, state_folder: Path, url: str) -> None:
        self.folder = state_folder / "spool"
        self._url = url
        self._suffix = f".{hashlib.sha256(url.encode()).hexdigest()[:12]}.upload"

    def keep(self, upload: Upload) -> int:
        """Stores an upload, and returns how many old ones were dropped to make room."""
        head = {
            "format": 1,
            "url": self._url,
            "project": upload.project,
            "parameters": dict(upload.parameters),
            "content_type": upload.content_type,
            "size": len(upload.body),
            "written": upload.written,
        }
        content = json.dumps(head, sort_keys=True).encode() + b"\n" + upload.body
        if len(content) > MOST_BYTES:
            raise OSError(f"it is larger than the spool's {MOST_BYTES // 1_000_000} MB")
        ending = f"-{hashlib.sha256(content).hexdigest()[:16]}{self._suffix}"
        if not any(entry.name.endswith(ending) for entry in self.entries()):
            self._write(f"{time.time_ns():020d}{ending}", content)
        return self._trim()

    def entries(self) -> list[Path]:
        """Oldest first."""
        return [path for path in self._files() if path.name.endswith(self._suffix)]

    def _files(self) -> list[Path]:
        try:
            return sorted(self.folder.iterdir())
        except OSError:
            return []

    def _write(self, name: str, content: bytes) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(prefix=name, suffix=".part", dir=self.folder)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(handle)
            os.replace(draft, self.folder / name)
        finally:
            discard(Path(draft))

    def _trim(self) -> int:
        too_old = time.time() - MOST_DAYS * 86400
        size = dropped = 0
        for count, path in enumerate(reversed(self._files()), start=1):
            with contextlib.suppress(OSError):  # another process has sent or dropped it
                status = path.stat()
                size += status.st_size
                if count > MOST_UPLOADS or size > MOST_BYTES or status.st_mtime < too_old:
                    path.unlink()
                    dropped += 1
        return dropped


def load(entry: Path) -> Upload:
    """Dated by its run, since it arrives late. Raises OSError if it has gone, ValueError if it is damaged."""
    line, _, body = entry.read_bytes().partition(b"\n")
    try:
        head = json.loads(line)
        if head["size"] != len(body):
            raise ValueError("it is cut short")
        spooled, written = int(entry.name.partition("-")[0]) / 1e9, head.get("written") or 0
        ended = datetime.fromtimestamp(written if _YEAR_2001 < written < spooled else spooled, timezone.utc)
        parameters = {**head["parameters"]}
        if "started_at" not in parameters:
            parameters["ended_at"] = ended.astimezone().isoformat()
        return Upload(head["project"], parameters, head["content_type"], body)
    except (KeyError, TypeError) as error:
        raise ValueError("its first line is not the spool's") from error


def discard(entry: Path) -> None:
    with contextlib.suppress(OSError):
        entry.unlink()
