"""Opens SQLite or Postgres with the settings that keep concurrent writes safe."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from flakeboard.domain.errors import InvalidError

BUSY_TIMEOUT_SECONDS = 120
CONNECT_TIMEOUT_SECONDS = 10
_EXAMPLES = "sqlite:////path/to/flakeboard.db or postgresql://user:password@host/database"


def open_engine(database_url: str) -> Engine:
    try:
        url = make_url(database_url)
    except (ArgumentError, ValueError):
        raise InvalidError(f"FLAKEBOARD_DATABASE_URL is not a database URL. Write {_EXAMPLES}.") from None
    kind = url.get_backend_name()
    if kind == "sqlite":
        return _open_sqlite(url)
    if kind in ("postgres", "postgresql"):
        return _open_postgres(url)
    raise InvalidError(f"FLAKEBOARD_DATABASE_URL names {kind!r}, which is not supported. Write {_EXAMPLES}.")


def _open_sqlite(url: URL) -> Engine:
    if url.database in (None, "", ":memory:"):
        raise InvalidError(f"FLAKEBOARD_DATABASE_URL names no file. Write {_EXAMPLES}.")
    path = Path(str(url.database)).expanduser().resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidError(f"Cannot make the database's folder {path.parent}: {error.strerror}.") from None
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "do_connect")
    def create_for_its_owner_alone(*_: object) -> None:
        """SQLite gives its -wal and -shm files the same mode. It also explains any failure better."""
        with suppress(OSError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")  # an acknowledged upload survives a power cut
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A plain BEGIN that later writes fails at once if another writer came between, without waiting.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _open_postgres(url: URL) -> Engine:
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={
                "connect_timeout": CONNECT_TIMEOUT_SECONDS,
                "client_encoding": "utf8",
                # A prepared query keeps a plan made while its table was small, and that plan compares each
                # row with every item of an IN list. Behind PgBouncer, it is also lost between transactions.
                "prepare_threshold": None,
            },
            pool_size=10,
            max_overflow=30,
            pool_pre_ping=True,  # so that a restart of Postgres costs no request
            hide_parameters=True,
        )
    except ImportError:
        raise InvalidError(
            "Postgres needs its driver. Install Flakeboard with the postgres extra: pip install '.[postgres]'"
        ) from None
