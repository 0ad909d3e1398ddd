"""The backup file, which is the same whatever the database.

Format 1 is gzipped JSON lines. The first is `{"flakeboard_backup": 1, "schema": [...], ...}`. Each table is a
line `{"table": NAME, "columns": [...], "last_id": N}` and then an array for each row. The last line is
`{"rows": TOTAL}`. Bytes are base64, and times are ISO 8601 in UTC.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, BinaryIO

from sqlalchemy import Column, DateTime, LargeBinary

from flakeboard.domain.errors import InvalidError

MARK = "flakeboard_backup"
FORMAT = 1
_LONGEST_HEADER = 10_000


def encode_line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=_as_text).encode() + b"\n"


def _as_text(value: bytes | datetime) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def decoder(column: Column[Any]) -> Callable[[Any], Any]:
    if isinstance(column.type, LargeBinary):
        return base64.b64decode
    return datetime.fromisoformat if isinstance(column.type, DateTime) else lambda value: value


def open_backup(file: BinaryIO) -> tuple[dict[str, Any], Iterator[Any]]:
    """Its header, and its other lines."""
    stream = gzip.GzipFile(fileobj=file, mode="rb")
    try:
        header = json.loads(stream.readline(_LONGEST_HEADER))
    except (OSError, EOFError, ValueError, zlib.error):
        header = None
    if not isinstance(header, dict) or MARK not in header:
        raise InvalidError("That is not a backup made by `flakeboard backup`, or its start is damaged.")
    return header, _lines(stream)


def _lines(stream: gzip.GzipFile) -> Iterator[Any]:
    try:
        for line in stream:
            yield json.loads(line)
    except (OSError, EOFError, ValueError, zlib.error):
        raise damaged() from None


def damaged() -> InvalidError:
    return InvalidError("The backup is cut short or damaged. Nothing was restored; use another copy.")
