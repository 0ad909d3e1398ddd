"""The file through which a test's Python children tell the pytest process what they did."""

from __future__ import annotations

from .lookups import watch_lookups
from .places import Places
from .real import Real, status_of
from .watcher import Watcher

_END = b"\0"  # the one byte that no path holds


class Journal:
    def __init__(self, startup_folder: str) -> None:
        self._path = Real.join(startup_folder, "journal")
        self._read_up_to = 0
        self._size_after_writing = 0
        self._written: set[tuple[str, str]] = set()

    def append(self, kind: str, value: str) -> None:
        status = status_of(self._path)
        if status is None:
            return  # this process has outlived the session
        if status.st_size != self._size_after_writing:
            self._written.clear()  # another test may be running by now, and it has not been told
        if (kind, value) not in self._written:
            self._written.add((kind, value))
            # Opened each time, since a daemon closes every descriptor and the number may go to its own file.
            with Real.File(self._path, "a") as file:
                file.write(f"{kind} {value}".encode("utf-8", "surrogatepass") + _END)
                self._size_after_writing = file.tell()

    def take(self) -> list[tuple[str, str]]:
        """The notes that were appended since the last call."""
        status = status_of(self._path)
        if status is None or status.st_size <= self._read_up_to:
            return []
        with Real.File(self._path, "a+") as file:
            file.write(_END)  # the change of size tells children to repeat themselves
            file.seek(self._read_up_to)
            data = file.readall()
        self._read_up_to += len(data)
        notes = (entry.decode("utf-8", "surrogatepass").partition(" ") for entry in data.split(_END) if entry)
        return [(kind, value) for kind, _, value in notes]


def watch_child(startup_folder: str, root: str, home: str, temporary: list[str]) -> None:
    """What the `sitecustomize` of a test's child calls."""
    watcher = Watcher(Places(root, home, temporary), startup_folder)
    watcher.install()
    watch_lookups(watcher.looked_for)
    watcher.sink = Journal(startup_folder).append
