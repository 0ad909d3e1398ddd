"""Uploads that wait for their server, one file each: a line of JSON, then the body. Never a token.

Their attachments lie in a folder each, with a bound of their own, so that they never push out results.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from .attachments import Attached, LocalFile, smallest_first
from .upload import PendingUpload

MOST_UPLOADS = 500
MOST_BYTES = 200_000_000
MOST_DAYS = 30
_ATTACHMENTS = "attachments"
_INDEX = "paths.json"  # written last, so a folder without it counts as empty
_YEAR_2001 = 978_307_200  # archives and reproducible builds give files dates before this


class Spool:
    """The uploads for one server. The bounds are shared with those for other servers.

    Several processes may use it at once: a file appears whole, and the server ignores a second copy.
    """

    def __init__(self, state_folder: Path, url: str) -> None:
        self.folder = state_folder / "spool"
        self._url = url
        self._suffix = f".{hashlib.sha256(url.encode()).hexdigest()[:12]}.upload"

    def keep(self, upload: PendingUpload) -> int:
        """Stores an upload, and returns how many old ones were dropped to make room."""
        content, ending = self._serialised(upload)
        if len(content) > MOST_BYTES:
            raise OSError(f"it is larger than the spool's {MOST_BYTES // 1_000_000} MB")
        if not any(entry.name.endswith(ending) for entry in self.entries()):
            self._write(f"{time.time_ns():020d}{ending}", content)
        dropped = self._trim()
        self._trim_attachments()
        return dropped

    def keep_attachments(self, upload: PendingUpload, files: Sequence[LocalFile], attached: Attached) -> None:
        """Copies those of an upload that has been kept, since the next run overwrites them."""
        if not files:
            return
        _, ending = self._serialised(upload)
        entry = next((each for each in self.entries() if each.name.endswith(ending)), None)
        if entry is None or attachments_of(entry):
            return
        folder, room = _attachment_folder(entry), MOST_BYTES
        kept: dict[str, str] = {}
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for number, each in enumerate(smallest_first(files)):
                room -= each.size
                if room < 0:
                    attached.leave_out(f"The spool holds {MOST_BYTES // 1_000_000} MB of them.", each.path)
                elif content := each.read(attached):
                    (folder / str(number)).write_bytes(content)
                    kept[each.path] = str(number)
            (folder / _INDEX).write_text(json.dumps(kept), "ascii")
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            why = f"The spool cannot be written: {error.strerror or error}."
            attached.leave_out(why, *(each.path for each in files))
        self._trim_attachments()

    def _serialised(self, upload: PendingUpload) -> tuple[bytes, str]:
        """The content of its file, and how that file's name ends."""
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
        return content, f"-{hashlib.sha256(content).hexdigest()[:16]}{self._suffix}"

    def entries(self) -> list[Path]:
        """Oldest first."""
        return [path for path in self._files() if path.name.endswith(self._suffix)]

    def _files(self) -> list[Path]:
        try:
            return sorted(path for path in self.folder.iterdir() if path.name != _ATTACHMENTS)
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

    def _trim_attachments(self) -> None:
        size = 0
        for folder in sorted(self.folder.glob(f"{_ATTACHMENTS}/*"), reverse=True):
            entry = self.folder / folder.name
            size += sum(each.size for each in attachments_of(entry)) if entry.exists() else 0
            if size > MOST_BYTES or not entry.exists():
                shutil.rmtree(folder, ignore_errors=True)


def _attachment_folder(entry: Path) -> Path:
    return entry.parent.resolve() / _ATTACHMENTS / entry.name


def attachments_of(entry: Path) -> list[LocalFile]:
    folder = _attachment_folder(entry)
    try:
        kept = json.loads((folder / _INDEX).read_bytes()).items()
        files = [(path, folder / str(int(number))) for path, number in kept]
        return [LocalFile(path, file, file.stat().st_size) for path, file in files]
    except (OSError, ValueError, TypeError, AttributeError):
        return []


def discard_upload(entry: Path) -> None:
    discard(entry)
    shutil.rmtree(_attachment_folder(entry), ignore_errors=True)


def load(entry: Path) -> PendingUpload:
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
        return PendingUpload(head["project"], parameters, head["content_type"], body)
    except (KeyError, TypeError) as error:
        raise ValueError("its first line is not the spool's") from error


def discard(entry: Path) -> None:
    with contextlib.suppress(OSError):
        entry.unlink()
