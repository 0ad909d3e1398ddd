"""Finds the reports in what was sent. Archives are streamed, never extracted."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, BinaryIO, cast

from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.domain.parsed_reports import Limits
from flakeboard.domain.wording import label
from flakeboard.junit.go_json import is_go_json

# expat scans an unfinished tag again with each chunk, so small chunks make a long attribute quadratic.
CHUNK_BYTES = 1 << 20
UNNAMED = "the uploaded report"  # what messages call a body that came with no file name
_HEAD_BYTES = 1024
_MAX_WRAPPINGS = 4  # a tar.gz of gzipped reports inside a CI system's zip
_MAX_TAR_HEADER_BYTES = 1 << 20
_ENTRIES_PER_FILE = 5  # leaves room for an archive's folders

_GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENTRY = b"PK\x01\x02"
_OTHER_PACKING = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7z"}
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError, ValueError, RuntimeError)

_FINDER_METADATA = re.compile(r"(?:^|/)(?:__MACOSX/|\._)")
_REPORT_SUFFIXES = (".xml", ".xml.gz", ".trx", ".tar", ".tar.gz", ".tgz")
_REPORT_START = re.compile(rb"\W*(?:<[?!][^>]*>\s*)*<testsuite")

Document = tuple[str, Iterator[bytes]]


class _Stream:
    """Forward-only bytes whose start can be inspected, and whose faults name the file."""

    def __init__(self, name: str, file: IO[bytes], on_read: Callable[[str, int], None]) -> None:
        self.name = name
        self._file = file
        self._on_read = on_read
        self.head = self._unread = self._fetch(_HEAD_BYTES)

    def read(self, size: int = CHUNK_BYTES) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        return data + self._fetch(size - len(data)) if len(data) < size else data

    def _fetch(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except _DAMAGE as error:
            raise _damaged(self.name, error) from error
        self._on_read(self.name, len(data))
        return data


class _TarStream:
    """Watches for two things that `tarfile` lets through: a missing end, and a header of any size."""

    def __init__(self, stream: _Stream) -> None:
        self._stream = stream
        self._position = 0
        self._content_end = 0
        self.allowed = _MAX_TAR_HEADER_BYTES

    def read(self, size: int) -> bytes:
        if self._position > self.allowed:
            raise tarfile.ReadError("oversized header")
        data = self._stream.read(size)
        if content := len(data.rstrip(b"\0")):
            self._content_end = self._position + content
        self._position += len(data)
        return data

    def check_end(self, offset: int) -> None:
        while self.read(tarfile.RECORDSIZE):
            self.allowed = self._position
        if self._content_end > offset or self._position < offset + tarfile.BLOCKSIZE:
            raise tarfile.ReadError("no end-of-archive marker")


class Unpacker:
    """Opens the sources of one upload, and holds them to its limits."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._sent = 0
        self._expanded = 0
        self._files = 0
        self.names: list[str] = []
        self.path: tuple[str, ...] = ()  # of the report being read: its source, and its place in each archive
        self.warnings: list[str] = []

    def documents(self, sources: Iterable[tuple[str, BinaryIO]]) -> Iterator[Document]:
        """Each report's name and chunks. The chunks must be used up before the next report is asked for."""
        for raw_name, file in sources:
            name = label(raw_name)
            self.names.append(name)
            self.path = (name,)
            self._count_sent(name, file.seek(0, io.SEEK_END))
            file.seek(0)
            is_zip = file.read(4) in _ZIP
            file.seek(0)
            if is_zip:
                yield from self._unzip(name, file)
            else:
                yield from self._unwrap(_Stream(name, file, _uncounted), wrappings=0)

    def _unwrap(self, stream: _Stream, wrappings: int) -> Iterator[Document]:
        name, head = stream.name, stream.head
        if wrappings > _MAX_WRAPPINGS or head.startswith(_ZIP):
            raise InvalidError(f"{name} is an archive inside an archive. Send the inner one by itself.")
        for magic, packing in _OTHER_PACKING.items():
            if head.startswith(magic):
                raise InvalidError(f"{name} is packed with {packing}. Send XML, gzip, zip or tar.gz.")
        if head.startswith(_GZIP):
            packed = _Stream(name, cast(BinaryIO, stream), self._count_expanded) if wrappings else stream
            with gzip.GzipFile(fileobj=cast(BinaryIO, packed), mode="rb") as file:
                inner = _Stream(name, cast(BinaryIO, file), _uncounted)
                yield from self._unwrap(inner, wrappings + 1)
        elif head[257:263] in (b"ustar\0", b"ustar "):
            yield from self._untar(_Stream(name, cast(BinaryIO, stream), self._count_expanded), wrappings)
        else:
            self._count_file(name)
            yield name, self._chunks(stream)

    def _chunks(self, stream: _Stream) -> Iterator[bytes]:
        while chunk := stream.read():
            self._count_expanded(stream.name, len(chunk))
            yield chunk

    def _unzip(self, name: str, file: BinaryIO) -> Iterator[Document]:
        # `zipfile` loads the whole directory at once, so its size is checked first.
        entries = sum(chunk.count(_ZIP_ENTRY) for chunk in iter(lambda: file.read(CHUNK_BYTES), b""))
        self._check_entries(name, entries)
        try:
            with zipfile.ZipFile(file) as archive:
                members = [member for member in archive.infolist() if not member.filename.endswith("/")]
                if len(members) > self._limits.files:
                    raise self._too_many_files(name)
                for member in members:
                    _check_zip_member(name, member)
                    with archive.open(member) as content:
                        yield from self._member(name, member.filename, content, wrappings=1)
        except (*_DAMAGE, OverflowError) as error:
            raise _damaged(name, error) from error

    def _untar(self, stream: _Stream, wrappings: int) -> Iterator[Document]:
        watched = _TarStream(stream)
        try:
            with tarfile.open(fileobj=cast(BinaryIO, watched), mode="r|") as archive:
                for entries, member in enumerate(archive, start=1):
                    self._check_entries(stream.name, entries)
                    member.pax_headers = {}
                    watched.allowed = archive.offset + _MAX_TAR_HEADER_BYTES
                    if member.isfile() and (content := archive.extractfile(member)):
                        # The tar's own bytes are being counted, and a report's must not count twice.
                        self._expanded -= (credit := min(member.size, archive.offset - member.offset_data))
                        before = self._files
                        yield from self._member(stream.name, member.name, content, wrappings + 1)
                        self._expanded += credit if self._files == before else 0
                watched.check_end(archive.offset)
        except _DAMAGE as error:
            raise _damaged(stream.name, error) from error

    def _member(self, archive: str, path: str, content: IO[bytes], wrappings: int) -> Iterator[Document]:
        """Report folders also hold logs, screenshots and the like, which are passed over."""
        if _FINDER_METADATA.search(path):
            return
        stream = _Stream(f"{label(path)} in {archive}", content, _uncounted)
        if (
            path.lower().endswith(_REPORT_SUFFIXES)
            or _REPORT_START.match(stream.head)
            or is_go_json(stream.head)
        ):
            self.path += (label(path),)
            yield from self._unwrap(stream, wrappings)
            self.path = self.path[:-1]
        elif stream.head.startswith(_ZIP):
            self.warnings.append(f"{stream.name} was not opened. If it holds reports, send it by itself.")

    def _count_sent(self, name: str, size: int) -> None:
        self._sent += size
        if self._sent > self._limits.sent_bytes:
            raise past_limit(name, f"{self._limits.sent_bytes:,} bytes as sent", "SENT_BYTES")

    def _count_expanded(self, name: str, size: int) -> None:
        self._expanded += size
        if self._expanded > self._limits.expanded_bytes:
            raise past_limit(name, f"{self._limits.expanded_bytes:,} bytes when expanded", "EXPANDED_BYTES")

    def _count_file(self, name: str) -> None:
        self._files += 1
        if self._files > self._limits.files:
            raise self._too_many_files(name)

    def _check_entries(self, name: str, entries: int) -> None:
        if entries > self._limits.files * _ENTRIES_PER_FILE:
            raise self._too_many_files(name)

    def _too_many_files(self, name: str) -> TooLargeError:
        return past_limit(name, f"{self._limits.files:,} files", "FILES")


def past_limit(name: str, limit: str, setting: str) -> TooLargeError:
    return TooLargeError(
        f"{name} takes the upload past the limit of {limit}. Split it into several uploads with the same "
        f"`run`, or raise FLAKEBOARD_MAX_{setting} on the server."
    )


def _uncounted(name: str, size: int) -> None:
    """For bytes that are counted further in, once expanded."""


def _check_zip_member(archive: str, member: zipfile.ZipInfo) -> None:
    name = f"{label(member.filename)} in {archive}"
    if member.flag_bits & 1:
        raise InvalidError(f"{name} is encrypted. Send an archive without a password.")
    # `zipfile` expands the other methods without any bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidError(f"{name} uses an unsupported zip method. Pack it with deflate, the default.")


def _damaged(name: str, error: Exception) -> InvalidError:
    return InvalidError(
        f"{name} is a damaged or truncated archive ({label(str(error))}). Pack it and send it again."
    )
