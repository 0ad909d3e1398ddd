"""Condenses the notes of one attempt into its record: names only, and the same from one run to the next."""

from __future__ import annotations

import re
import shutil
from _socket import AF_INET, AF_INET6, socket
from collections.abc import Iterable, Mapping
from json import JSONEncoder
from os import sep

from . import watcher
from .places import Places
from .real import Real, status_of
from .surroundings import Surroundings, committed_paths

VERSION = 1
MOST_PER_FIELD = 50  # enough to show a pattern, and keeps a record to a few kilobytes

Note = tuple[str, str]
Record = dict[str, set[str]]

_VOLATILE = re.compile(
    r"""(?<![a-z0-9])(
        [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}      # UUID
      | \d{4}-?\d\d-?\d\d([T_ -]\d\d([:.-]?\d\d){1,2})?  # date and time
      | (?=[a-f]*\d)[0-9a-f]{12,}                        # hash
      | \d{4,}                                           # process id, port, clock
    )(?![a-z0-9])""",
    re.VERBOSE | re.IGNORECASE,
)
_PYTHON = re.compile(r"(python|pypy)[\d.]*[tw]?(\.exe)?", re.IGNORECASE)
_WRITES = (watcher.WROTE, watcher.CREATED, watcher.MOVED_AWAY)
_FIELD_OF_LOOK = {watcher.READ: "read", watcher.FOUND: "found", watcher.MISSING: "missing"}


_ENCODER = JSONEncoder(sort_keys=True, separators=(",", ":"))


def encode(fields: Mapping[str, object]) -> str:
    return _ENCODER.encode({"v": VERSION, **fields})


_EMPTY = encode({})  # what most tests have


def as_json(record: Record) -> str:
    if not any(record.values()):
        return _EMPTY
    fields: dict[str, object] = {
        name: sorted(values)[:MOST_PER_FIELD] for name, values in record.items() if values
    }
    if any(len(values) > MOST_PER_FIELD for values in record.values()):
        fields["unseen"] = sorted({"overflow", *record.get("unseen", ())})[:MOST_PER_FIELD]
    return encode(fields)


def merge(record: Record, other: Record) -> None:
    for name, values in other.items():
        record.setdefault(name, set()).update(values)


def _with_access_kinds(notes: Iterable[Note]) -> list[Note]:
    """Says of each file that was opened for writing whether it was written or only read."""
    settled = []
    for kind, value in notes:
        if kind == watcher.OPENED:
            before, _, value = value.partition(" ")
            kind = watcher.READ if watcher.stamp(value) == before else watcher.WROTE
        settled.append((kind, value))
    return settled


def _is_own_address(address: str) -> bool:
    if address in ("localhost", "::1", "::", "0.0.0.0", "") or address.startswith("127."):
        return True
    if ":" not in address and not address.replace(".", "").isdigit():
        return False  # a name, which it would take a query to resolve
    try:
        trial = socket(AF_INET6 if ":" in address else AF_INET)
        try:
            trial.bind((address, 0))
        finally:
            trial.close()
    except OSError:
        return False
    return True


def _runs_python(program: str) -> bool:
    if _PYTHON.fullmatch(_file_name(program)):
        return True
    try:
        with Real.File(shutil.which(program) or program) as file:
            first_line = file.read(200).partition(b"\n")[0]
    except OSError:
        return False
    return first_line.startswith(b"#!") and b"python" in first_line


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


class Condenser:
    def __init__(self, surroundings: Surroundings, places: Places) -> None:
        self._surroundings = surroundings
        self._places = places
        self.committed = committed_paths(surroundings.root)

    def condense(self, notes: Iterable[Note]) -> Record:
        settled = _with_access_kinds(notes)
        record = self._files(settled)
        for kind, value in settled:
            if kind == watcher.CONNECTED and (server := self._shared_server(value)):
                record.setdefault("servers", set()).add(server)
            elif kind == watcher.SPAWNED_BLIND or (kind == watcher.SPAWNED and not _runs_python(value)):
                name = _file_name(value)
                program = "python" if _PYTHON.fullmatch(name) else _VOLATILE.sub("*", name)
                record.setdefault("unseen", set()).add(f"child:{program}")
        return record

    def _files(self, notes: list[Note]) -> Record:
        record: Record = {}
        random_names = [path for kind, path in notes if kind == watcher.RANDOM_NAME]
        if scratch := self._scratch(notes, random_names):
            notes = [(kind, path) for kind, path in notes if not f"{path}{sep}".startswith(scratch)]
        created = {path for kind, path in notes if kind == watcher.CREATED}
        drafts = created & {path for kind, path in notes if kind == watcher.MOVED_AWAY}
        written = {path for kind, path in notes if kind in _WRITES} - drafts
        parents = {path[: end.end() - 1] for path in written for end in re.finditer(r"[/\\](?=.)", path)}
        own: set[str] = set()  # once a test has written a file, what it finds there is its own doing
        for kind, path in notes:
            bare = path.rstrip("/")
            if kind in _WRITES:
                own.add(bare)
                if path in written and not (path in created and bare in parents):
                    self._add(record, "written", path, random_names)
            elif kind in _FIELD_OF_LOOK and bare not in own:
                self._add(record, _FIELD_OF_LOOK[kind], path, random_names)
        if "found" in record:
            record["found"] -= record.get("read", set())
        return record

    def _scratch(self, notes: list[Note], random_names: list[str]) -> tuple[str, ...]:
        """What was made and removed again, under a random name or among the project's own files.

        Anywhere else a running system may have met it meanwhile, as it would a lock file.
        """
        first = {path.rstrip("/"): kind for kind, path in reversed(notes) if kind in _WRITES}
        gone = (path for path, kind in first.items() if kind == watcher.CREATED and status_of(path) is None)
        private = (path for path in gone if path in random_names or self._is_among_sources(path))
        return tuple(path + ending for path in private for ending in {sep, "/"})

    def _is_among_sources(self, path: str) -> bool:
        folder = self._places.shorten(Real.dirname(path))
        return folder is not None and self._is_committed(folder.rstrip("/") + "/")

    def _add(self, record: Record, field: str, path: str, random_names: list[str]) -> None:
        ending = "/" * path.endswith("/")
        path = path.rstrip("/") or "/"
        for name in random_names:
            if path.startswith(name):
                path, ending = Real.join(Real.dirname(name), "*"), ""
        short = self._places.shorten(path)
        if short is None:
            return
        short = short.rstrip("/") + ending
        if field in ("read", "found") and self._is_committed(short):
            if field == "read":
                record.setdefault("fixtures", set()).add(short)
        else:
            known = self.committed is not None and short in self.committed
            name = short if known else _VOLATILE.sub("*", short)
            record.setdefault(field, set()).add("./*" if name == "*" else name)

    def _is_committed(self, short: str) -> bool:
        if self.committed is None:  # without git, the whole checkout gets the benefit of the doubt
            return not short.startswith(("/", "~/")) and short[1:3] != ":/"
        return short in self.committed

    def _shared_server(self, note: str) -> str | None:
        """The server's name, unless this run started it."""
        port, _, rest = note.partition(" ")
        if port == "0":
            status = status_of(rest)
            if status is None or status.st_mtime >= self._surroundings.started:
                return None
            return f"unix:{self._places.shorten(rest) or rest}"
        address, _, name = rest.partition(" ")
        if _is_own_address(address):
            return f"localhost:{port}" if int(port) in (self._surroundings.listening or ()) else None
        return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"
