"""Takes the test reports out of a CI artifact, which may hold anything else besides."""

import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from flakeboard.client.reports import Report
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.reading import Limits
from flakeboard.junit.go_json import is_go_json
from flakeboard.junit.sources import CHUNK_BYTES, Unpacker

_GZIP = b"\x1f\x8b"
_GZIP_HEADER = 31  # zlib's code for it
_LIMITS = Limits(sent_bytes=2**62)  # the download has a limit of its own


def unpack_reports(name: str, artifact: BinaryIO, folder: Path) -> list[Report]:
    """Writes them into `folder`, under names of its own. Raises `InvalidError` or `TooLargeError`."""
    is_gzip = artifact.read(2) == _GZIP
    artifact.seek(0)
    unpacker = Unpacker(_LIMITS)
    sources = _gzip_members(name, artifact) if is_gzip else [(name, artifact)]
    reports: list[Report] = []
    for inner, chunks in unpacker.documents(sources):
        start = next(chunks, b"")
        # Without its NULs, UTF-16 reads like the rest.
        if b"<testsuite" in start.replace(b"\0", b"") or is_go_json(start[: 1 << 16]):
            path = folder / f"{len(reports)}.xml"
            with path.open("wb") as file:
                file.write(start)
                file.writelines(chunks)
            reports.append((inner.removesuffix(f" in {name}"), path))
    if not reports and unpacker.warnings:
        raise InvalidError("It holds an archive inside an archive, which is not opened.")
    return reports


def _gzip_members(name: str, file: BinaryIO) -> Iterator[tuple[str, BinaryIO]]:
    """GitLab keeps a job's reports as one gzip file, with a member for each."""
    rest = b""
    while rest := rest or file.read(CHUNK_BYTES):
        unpacker, member = zlib.decompressobj(_GZIP_HEADER), io.BytesIO()
        try:
            while not unpacker.eof and member.tell() <= _LIMITS.expanded_bytes:
                packed = rest or file.read(CHUNK_BYTES)
                if not member.write(unpacker.decompress(packed, CHUNK_BYTES)) and not packed:
                    raise zlib.error("it breaks off")
                rest = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
        except zlib.error as error:
            raise InvalidError(f"{name} is a damaged archive ({error}).") from error
        yield name, member
