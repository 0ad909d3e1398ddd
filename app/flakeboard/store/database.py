"""Transactions and locks. Everything else in the store takes a `Transaction` and never commits."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import IntEnum
from pathlib import Path
from typing import TypeAlias

from sqlalchemy import Connection, func, select
from sqlalchemy import exc as sql_errors

from flakeboard.domain.errors import DiskFullError, UnavailableError
from flakeboard.store.engines import open_engine
from flakeboard.store.tables.projects import projects

Transaction: TypeAlias = Connection


class Lock(IntEnum):
    """Work that only one server may do at a time. The numbers are Postgres advisory lock classes."""

    MIGRATION = 0x464C01
    ANALYSIS = 0x464C02
    NEW_PROJECT = 0x464C03
    EDIT = 0x464C04


class Database:
    def __init__(self, url: str) -> None:
        self.engine = open_engine(url)
        self.file = Path(str(self.engine.url.database)) if self.engine.name == "sqlite" else None
        self._file_identity: tuple[int, int] | None = None
        # SQLite's own waiting polls, and starves unlucky writers; threads of one process can queue.
        self._writer: AbstractContextManager[object] = threading.Lock() if self.file else nullcontext()
        self._locks: defaultdict[tuple[Lock, int], threading.Lock] = defaultdict(threading.Lock)

    @property
    def location(self) -> str:
        """Where the data lies, fit to print."""
        url = self.engine.url.set(drivername="postgresql").difference_update_query(["password"])
        return str(self.file) if self.file else url.render_as_string(hide_password=True)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent snapshot, which blocks no writer."""
        options = {} if self.file else {"isolation_level": "REPEATABLE READ"}
        with self._connect() as connection, connection.execution_options(**options).begin():
            yield connection

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Committed and on disk when the block ends, or rolled back whole if it raises."""
        with self._writer, self._connect() as connection:
            with connection.execution_options(writes=True).begin():
                yield connection
            self._check_file()

    @contextmanager
    def exclusively(self, lock: Lock, key: int = 0) -> Iterator[None]:
        """Wait until no other thread, and on Postgres no other server, holds this lock."""
        with self._locks[lock, key]:
            if self.file:
                yield
                return
            with self._connect() as connection, connection.begin():
                connection.execute(select(func.pg_advisory_xact_lock(int(lock), key)))
                yield

    @contextmanager
    def if_free(self, lock: Lock, key: int) -> Iterator[bool]:
        """Whether it got the lock, which it does unless another process on Postgres holds it."""
        if self.file:
            yield True
            return
        with self._connect() as connection, connection.begin():
            yield bool(connection.scalar(select(func.pg_try_advisory_xact_lock(int(lock), key))))

    def check_health(self) -> None:
        with self.read() as tx:
            tx.execute(select(projects.c.id).limit(1)).all()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        self._check_file()
        try:
            with self.engine.connect() as connection:
                if self.file and self._file_identity is None:
                    self._file_identity = _identity(self.file)
                yield connection
        except (sql_errors.OperationalError, sql_errors.InterfaceError) as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise (DiskFullError if _is_out_of_space(error.orig) else UnavailableError)(
                f"The database cannot be used: {cause}. Check that it is running and has disk space."
            ) from error
        except sql_errors.TimeoutError as error:
            raise UnavailableError("Every database connection is busy. Try again shortly.") from error

    def _check_file(self) -> None:
        # Writes to a deleted SQLite file succeed, and vanish when the server stops.
        if self.file and self._file_identity and _identity(self.file) != self._file_identity:
            raise UnavailableError(
                "The database file was deleted or replaced while the server was running. "
                "Stop the server, put the right file in place, and start it again."
            )


def _is_out_of_space(error: BaseException | None) -> bool:
    # SQLite calls it an I/O error when a quota or its shared memory file is what ran out.
    on_sqlite: str = getattr(error, "sqlite_errorname", "")
    return on_sqlite.startswith(("SQLITE_FULL", "SQLITE_IOERR")) or getattr(error, "sqlstate", "") == "53100"


def _identity(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino
