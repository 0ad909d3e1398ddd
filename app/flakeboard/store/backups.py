"""Copies a whole database to a backup and back. The file is the same whatever the database.

Tables are reflected, not imported, so that a database can be backed up before it is migrated, and an old
backup is loaded into the schema of its day and then migrated like any other data.

Format 1 is gzipped JSON lines. The first is `{"flakeboard_backup": 1, "schema": [...], ...}`. Each table is a
line `{"table": NAME, "columns": [...], "last_id": N}` and then an array for each row. The last line is
`{"rows": TOTAL}`. Bytes are base64, and times are ISO 8601 in UTC.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, BinaryIO

from sqlalchemy import (
    Column,
    DateTime,
    LargeBinary,
    MetaData,
    Table,
    bindparam,
    create_engine,
    func,
    insert,
    inspect,
    select,
    text,
    update,
)

from flakeboard import __version__
from flakeboard.domain.errors import ConflictError, InvalidError
from flakeboard.store.database import Transaction
from flakeboard.store.migration import VERSION_TABLE, check_schema, is_known, upgrade

MARK = "flakeboard_backup"
FORMAT = 1
_LONGEST_HEADER = 10_000

_ROWS_AT_ONCE = 500
_HOLD_PEOPLES_WORK = ("projects", "accounts")

RowCounts = dict[str, int]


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


def write_backup(tx: Transaction, file: BinaryIO, now: datetime) -> RowCounts:
    schema = check_schema(tx)
    if not schema:
        raise InvalidError("The database holds no Flakeboard data. Check FLAKEBOARD_DATABASE_URL.")
    counts = {}
    with gzip.GzipFile(fileobj=file, mode="wb", filename="", compresslevel=4) as out:
        out.write(encode_line({MARK: FORMAT, "schema": schema, "release": __version__, "made_at": now}))
        for table in _tables(tx, schema):
            heading = {"table": table.name, "columns": table.c.keys(), "last_id": _last_id(tx, table)}
            out.write(encode_line(heading))
            counts[table.name] = 0
            query = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in tx.execute(query).partitions():
                out.write(b"".join(encode_line(list(row)) for row in rows))
                counts[table.name] += len(rows)
        out.write(encode_line({"rows": sum(counts.values())}))
    return counts


def load_backup(tx: Transaction, file: BinaryIO, *, replace: bool) -> RowCounts:
    """Leaves the database at this release's schema, holding the backup and nothing else."""
    header, lines = open_backup(file)
    if header[MARK] != FORMAT or not is_known(header["schema"]):
        raise InvalidError(
            f"The backup was made by a newer Flakeboard ({header['release']}). Upgrade, then restore it."
        )
    _empty(tx, replace=replace)
    upgrade(tx, header["schema"])
    counts = _load(tx, {table.name: table for table in _tables(tx, header["schema"])}, lines)
    upgrade(tx)
    return counts


def _tables(tx: Transaction, schema: Sequence[str]) -> list[Table]:
    """Flakeboard's own, each after those that it refers to. The database may hold others."""
    scratch = create_engine("sqlite://")
    with scratch.begin() as rehearsal:
        upgrade(rehearsal, schema)
        names = [name for name in inspect(rehearsal).get_table_names() if name != VERSION_TABLE]
    scratch.dispose()
    reflected = MetaData()
    reflected.reflect(tx, only=names)
    return reflected.sorted_tables


def _empty(tx: Transaction, *, replace: bool) -> None:
    if not (schema := check_schema(tx)):
        return
    tables = _tables(tx, schema)
    if tx.dialect.name == "postgresql":
        # Projects first, as every writer takes them. Running servers wait, and then find the restored data.
        names = dict.fromkeys(["projects", *(table.name for table in tables)])
        tx.execute(text(f"LOCK TABLE {', '.join(names)}"))
    worked_on = (table for table in tables if table.name in _HOLD_PEOPLES_WORK)
    if not replace and any(tx.execute(select(table).limit(1)).first() for table in worked_on):
        raise ConflictError("The database already holds data. Pass --replace to overwrite all of it.")
    for table in reversed(tables):
        table.drop(tx)
    tx.execute(text(f"DROP TABLE {VERSION_TABLE}"))


def _load(tx: Transaction, tables: Mapping[str, Table], lines: Iterator[Any]) -> RowCounts:
    counts = {}
    line: Any = next(lines, {})
    while line.get("table") in tables:
        table, heading = tables[line["table"]], line
        loader = _Loader(tx, table, heading["columns"])
        while isinstance(line := next(lines, {}), list):
            loader.add(line)
        counts[table.name] = loader.finish()
        _continue_ids(tx, table, heading["last_id"])
    # Reading on to the end is what makes gzip compare its checksum.
    if line != {"rows": sum(counts.values())} or next(lines, None) is not None:
        raise damaged()
    return counts


class _Loader:
    def __init__(self, tx: Transaction, table: Table, columns: Sequence[str]) -> None:
        self._tx, self._table = tx, table
        self._decoders = {name: decoder(table.c[name]) for name in columns}
        self._rows: list[dict[str, Any]] = []
        self._count = 0
        # A row may refer to a later row of its own table, so such references are filled in last.
        self._deferred: dict[str, list[dict[str, Any]]] = {
            key.parent.name: [] for key in table.foreign_keys if key.references(table)
        }

    def add(self, values: Sequence[Any]) -> None:
        cells = zip(self._decoders.items(), values, strict=True)
        row = {name: None if value is None else decode(value) for (name, decode), value in cells}
        for name, references in self._deferred.items():
            if row[name] is not None:
                references.append({"row_id": row["id"], name: row[name]})
                row[name] = None
        self._rows.append(row)
        if len(self._rows) == _ROWS_AT_ONCE:
            self._flush()

    def finish(self) -> int:
        self._flush()
        for references in filter(None, self._deferred.values()):
            self._tx.execute(update(self._table).where(self._table.c.id == bindparam("row_id")), references)
        return self._count

    def _flush(self) -> None:
        if self._rows:
            self._tx.execute(insert(self._table), self._rows)
            self._count += len(self._rows)
            self._rows = []


def _last_id(tx: Transaction, table: Table) -> int | None:
    """The highest id ever given out, whose row may be gone. It must not be given out again."""
    if table.primary_key.columns.keys() != ["id"]:
        return None
    if tx.dialect.name == "postgresql":
        counter = tx.scalar(
            select(func.pg_sequence_last_value(func.pg_get_serial_sequence(table.name, "id")))
        )
    else:
        counter = tx.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
    highest = counter or tx.scalar(select(func.max(table.c.id)))
    return highest if isinstance(highest, int) else None


def _continue_ids(tx: Transaction, table: Table, last_id: int | None) -> None:
    if last_id is None:
        return
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last_id)))
    else:
        tx.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        tx.execute(
            text("INSERT INTO sqlite_sequence VALUES (:name, :id)"), {"name": table.name, "id": last_id}
        )
