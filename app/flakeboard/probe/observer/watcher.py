"""Turns one process's audit events into notes of what it did to files, servers and programs.

An audit event comes before the act and says nothing of its success, so each is checked against the file
system here: an `open` that is about to fail is no write.
"""

from __future__ import annotations

import sys
from _thread import get_ident
from os import O_CREAT, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY, W_OK
from stat import S_ISDIR, S_ISREG

from .places import Places
from .real import Real, status_of

TYPE_CHECKING = False  # importing `typing` would slow the start of every child
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The kinds of note. The value is an absolute path, unless said otherwise.
READ = "read"
FOUND = "found"
MISSING = "missing"
WROTE = "wrote"
CREATED = "created"
MOVED_AWAY = "moved"
RANDOM_NAME = "random"
OPENED = "opened"  # "STAMP PATH": writable, and written only if the stamp changes
CONNECTED = "connected"  # "PORT ADDRESS NAME", or a socket's path with port 0
SPAWNED = "spawned"  # a program, which is observed if it turns out to be Python
SPAWNED_BLIND = "blind"  # a program started in a way that shuts the probe out

_CODE_SUFFIXES = (".py", ".pyc", ".pyi")
_SOCK_STREAM = 1


def stamp(path: str) -> str:
    """Changes when the file is written, also through SQLite's write-ahead log."""
    statuses = (status_of(path), status_of(path + "-wal"))
    return ",".join(f"{each.st_mtime_ns}:{each.st_size}" for each in statuses if each and each.st_size)


def _text(value: Any) -> str:
    path = Real.fspath(value)
    return path if isinstance(path, str) else path.decode(sys.getfilesystemencoding(), "surrogateescape")


def _can_create(path: str) -> bool:
    return bool(Real.access(Real.dirname(path), W_OK))


def _is_import_searching(folder: str) -> bool:
    return folder in sys.path_importer_cache or folder in sys.path


def _ignores_pythonpath(arguments: Any) -> bool:
    """Whether Python's own options hold -I, -E or -S."""
    for argument in map(_text, arguments[1:]):
        if not argument.startswith("-") or argument[:2] in ("-c", "-m"):
            break
        if argument[1:2] not in "-WX" and set(argument) & set("IES"):
            return True
    return False


class Watcher:
    """Passes notes to `sink`, and does nothing while that is None."""

    def __init__(self, places: Places, startup_folder: str) -> None:
        self.sink: Callable[[str, str], None] | None = None
        self._places = places
        self._startup_folder = startup_folder
        self._busy: set[int] = set()
        self._host_by_port: dict[object, str] = {}

    def install(self) -> None:
        """For the life of the process: Python cannot remove an audit hook."""
        handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.listdir": self._list,
            "os.scandir": self._list,
            "os.mkdir": self._make_folder,
            "os.remove": self._change,
            "os.rmdir": self._change,
            "os.truncate": lambda path, _length: self._change(path),
            "os.chmod": lambda path, _mode, folder: self._change(path, folder),
            "os.utime": lambda path, _times, _ns, folder: self._change(path, folder),
            "shutil.rmtree": self._change,
            "os.rename": self._rename,
            "os.link": lambda _source, path, _from, folder: self._create(path, folder),
            "os.symlink": lambda _source, path, folder: self._create(path, folder),
            "tempfile.mkstemp": self._random_name,
            "tempfile.mkdtemp": self._random_name,
            "sqlite3.connect": self._open_database,
            "socket.getaddrinfo": self._resolve,
            "socket.connect": self._connect,
            "subprocess.Popen": lambda program, arguments, _cwd, env: self._spawn(program, arguments, env),
            "os.posix_spawn": self._spawn,
            "os.system": lambda _command: self._note(SPAWNED, "sh"),
        }

        def audit(event: str, arguments: tuple[object, ...]) -> None:
            if event in handlers and self.sink is not None:
                self._handle(handlers[event], arguments)

        sys.addaudithook(audit)

    def looked_for(self, path: object) -> None:
        if self.sink is None:
            return
        if type(path) is not str or not (self._is_plainly_unwatched(path) or path.endswith(_CODE_SUFFIXES)):
            self._handle(self._look, (path,))

    def _is_plainly_unwatched(self, path: str) -> bool:
        return path.startswith(self._places.unwatched) and ".." not in path

    def _handle(self, handler: Callable[..., None], arguments: tuple[object, ...]) -> None:
        thread = get_ident()
        if thread in self._busy:
            return
        self._busy.add(thread)
        try:
            handler(*arguments)
        except Exception:
            return  # raised from here, it would abort the test's own call
        finally:
            self._busy.discard(thread)

    def _note(self, kind: str, value: str) -> None:
        sink = self.sink
        if sink is not None:
            sink(kind, value)

    def _watched(self, given: object, folder: int | None = None) -> str | None:
        """The absolute path, unless it is of no interest or is relative to a descriptor."""
        if hasattr(type(given), "__index__"):  # a descriptor, or a mock that would remember being asked
            return None
        path = _text(given)
        if self._is_plainly_unwatched(path):
            return None
        if not Real.isabs(path):
            if not path or path.startswith("<") or (folder is not None and folder >= 0):
                return None
            path = Real.join(Real.getcwd(), path)
        path = Real.normpath(path)
        return None if self._places.shorten(path) is None else path

    def _open(self, given: object, mode: str | None, flags: int) -> None:
        path = self._watched(given)
        if path is None:
            return
        if flags & (O_WRONLY | O_RDWR | O_CREAT):
            self._open_to_write(path, flags)
        # The event of `os.open` omits dir_fd, so there a relative name may be anywhere.
        elif not path.endswith(_CODE_SUFFIXES) and (mode is not None or Real.isabs(_text(given))):
            status = status_of(path)
            if status is None:
                self._note(MISSING, path)
            elif S_ISREG(status.st_mode):
                self._note(READ, path)

    def _open_to_write(self, path: str, flags: int) -> None:
        status = status_of(path)
        if status is None:
            self._note(CREATED if flags & O_CREAT and _can_create(path) else MISSING, path)
        elif flags & O_EXCL or not S_ISREG(status.st_mode) or not Real.access(path, W_OK):
            self._note(FOUND, path + "/" * S_ISDIR(status.st_mode))
        elif flags & O_TRUNC:
            self._note(WROTE, path)
        else:
            self._note(OPENED, f"{stamp(path)} {path}")

    def _open_database(self, given: object) -> None:
        name, options = _text(given), ""
        if name.startswith("file:"):
            name, _, options = name[len("file:") :].partition("?")
            name = name[2:] if name.startswith("///") else name
        if name == ":memory:" or "mode=memory" in options:
            return
        path = self._watched(name)
        if path is not None:
            must_exist = "mode=ro" in options or ("mode=rw" in options and "mode=rwc" not in options)
            self._open_to_write(path, O_RDWR if must_exist else O_RDWR | O_CREAT)

    def _list(self, given: object) -> None:
        path = self._watched("." if given is None else given)
        if path is not None and not _is_import_searching(path):
            self._note(*((READ, path + "/") if status_of(path) else (MISSING, path)))

    def _look(self, given: object) -> None:
        path = self._watched(given)
        if path is None or path.endswith(_CODE_SUFFIXES) or self._places.is_routine_lookup(path):
            return
        status = status_of(path)
        self._note(*((FOUND, path + "/" * S_ISDIR(status.st_mode)) if status else (MISSING, path)))

    def _make_folder(self, given: object, _mode: int, folder: int) -> None:
        self._create(given, folder, "/")

    def _create(self, given: object, folder: int, ending: str = "") -> None:
        path = self._watched(given, folder)
        if path is not None and status_of(path) is None and _can_create(path):
            self._note(CREATED, path + ending)

    def _change(self, given: object, folder: int | None = None) -> None:
        path = self._watched(given, folder)
        if path is None:
            return
        status = status_of(path)
        if status is None:
            self._note(MISSING, path)
        elif _can_create(path) or Real.access(path, W_OK):
            self._note(WROTE, path + "/" * S_ISDIR(status.st_mode))

    def _rename(self, source: object, target: object, source_folder: int, target_folder: int) -> None:
        if source_folder < 0 and status_of(_text(source)) is None:
            return
        for kind, path in (
            (MOVED_AWAY, self._watched(source, source_folder)),
            (WROTE, self._watched(target, target_folder)),
        ):
            if path is not None and _can_create(path):
                self._note(kind, path)

    def _random_name(self, given: object) -> None:
        path = self._watched(given)
        if path is not None:
            self._note(RANDOM_NAME, path)

    def _resolve(self, host: object, port: object, *_rest: object) -> None:
        if host:
            self._host_by_port[port] = _text(host)

    def _connect(self, socket: Any, address: Any) -> None:
        if socket.type != _SOCK_STREAM:
            return
        if isinstance(address, tuple):
            host, port = _text(address[0]), address[1]
            self._note(CONNECTED, f"{port} {host} {self._host_by_port.get(port, host)}")
        elif status_of(_text(address)):
            self._note(CONNECTED, f"0 {Real.join(Real.getcwd(), _text(address))}")

    def _spawn(self, program: object, arguments: Any, env: Any) -> None:
        if isinstance(arguments, str):  # Windows gives the whole command line
            arguments = arguments[1:].split('"') if arguments.startswith('"') else arguments.split()
        variables = sys.modules["os"].environ if env is None else env
        search_path = _text(variables.get("PYTHONPATH") or (env and env.get(b"PYTHONPATH")) or "")
        blind = self._startup_folder not in search_path or _ignores_pythonpath(arguments)
        self._note(SPAWNED_BLIND if blind else SPAWNED, _text(program or arguments[0]))
