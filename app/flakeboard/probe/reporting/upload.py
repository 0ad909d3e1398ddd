"""An upload, ready to be sent or spooled."""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04")
_GZIP = 31  # zlib's code for a gzip header, which it writes with no date


@dataclass(frozen=True)
class PendingUpload:
    project: str
    parameters: Mapping[str, str]
    content_type: str
    body: bytes
    written: float | None = None  # when its newest report was, in seconds since 1970


def pack(project: str, parameters: Mapping[str, str], reports: Iterable[tuple[str, Path]]) -> PendingUpload:
    """A form with one compressed part for each report, so that a refusal can name the file."""
    parts, times = [], []
    digest = hashlib.sha256()
    for name, path in reports:
        plain_name = re.sub(r'["\x00-\x1f]', "_", name.replace("\\", "/"))
        head = f'Content-Disposition: form-data; name="reports"; filename="{plain_name}"\r\n\r\n'
        parts.append(head.encode(errors="replace") + _compressed(path))
        digest.update(parts[-1])
        times.append(path.stat().st_mtime)
    # No content holds its own hash.
    boundary = digest.hexdigest()[:40]
    rule = f"--{boundary}".encode()
    body = b"".join(piece for part in parts for piece in (rule, b"\r\n", part, b"\r\n")) + rule + b"--\r\n"
    return PendingUpload(
        project, parameters, f"multipart/form-data; boundary={boundary}", body, max(times, default=None)
    )


def _compressed(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(4)
        if not start or start.startswith(_COMPRESSED):
            return start + file.read()
        packer = zlib.compressobj(wbits=_GZIP)
        pieces = [packer.compress(start)]
        pieces += map(packer.compress, iter(lambda: file.read(1 << 20), b""))
        return b"".join(pieces) + packer.flush()
