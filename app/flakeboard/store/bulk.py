"""Inserts and finds many rows, in the way that is quickest on each database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ARRAY,
    Column,
    ColumnElement,
    Integer,
    Table,
    any_,
    bindparam,
    column,
    func,
    insert,
    literal,
    select,
)

from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction

_ROWID = column("rowid", Integer)

_Columns = Mapping[str, Sequence[Any]]


def insert_rows(
    tx: Transaction, table: Table, rows: Iterable[Mapping[str, Any]], *returning: Column[Any]
) -> list[Any]:
    """All rows have the same keys. Returns the `returning` columns of each, in any order.

    With `returning`, the rows must leave their ids to the database.
    """
    insert_columns = _into_postgres if tx.dialect.name == "postgresql" else _into_sqlite
    returned: list[Any] = []
    for batch in batches(rows):
        columns = {name: [row[name] for row in batch] for name in batch[0]}
        returned += insert_columns(tx, table, columns, returning)
    return returned


def is_among(tx: Transaction, target: Column[Any], batch: Sequence[Any]) -> ColumnElement[bool]:
    """As `in_`, but with a single parameter on Postgres."""
    return target == any_(_array(target, batch)) if tx.dialect.name == "postgresql" else target.in_(batch)


def _array(target: Column[Any], values: Sequence[Any]) -> ColumnElement[Any]:
    return bindparam(None, values, ARRAY(target.type))


def _into_postgres(
    tx: Transaction, table: Table, columns: _Columns, returning: Sequence[Column[Any]]
) -> Sequence[Any]:
    """Postgres's driver is slow per parameter, so send each column as one array, or one shared value."""
    varying = [name for name, values in columns.items() if values.count(values[0]) < len(values)]
    varying = varying or list(columns)  # something must give the number of rows
    selected = (
        func.unnest(_array(table.c[name], values))
        if name in varying
        else literal(values[0], table.c[name].type)
        for name, values in columns.items()
    )
    statement = insert(table).returning(*returning) if returning else insert(table)
    result = tx.execute(statement.from_select(list(columns), select(*selected)))
    return result.all() if returning else ()


def _into_sqlite(
    tx: Transaction, table: Table, columns: _Columns, returning: Sequence[Column[Any]]
) -> Sequence[Any]:
    """Straight to the driver: SQLAlchemy would take longer over each row than SQLite does."""
    newest = tx.scalar(select(func.max(_ROWID)).select_from(table)) if returning else None
    names, marks = ", ".join(f'"{name}"' for name in columns), ", ".join("?" * len(columns))
    rows = zip(*(_for_driver(tx, table.c[name], values) for name, values in columns.items()), strict=True)
    tx.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", list(rows))
    # There is one writer at a time, so all later rows are these.
    return tx.execute(select(*returning).where((newest or 0) < _ROWID)).all() if returning else ()


def _for_driver(tx: Transaction, target: Column[Any], values: Iterable[Any]) -> Iterator[Any]:
    """Neighbours often share a value, such as a time, which is then converted once."""
    convert = target.type.dialect_impl(tx.dialect).bind_processor(tx.dialect)
    if convert is None:
        yield from values
        return
    previous = converted = object()
    for value in values:
        if value is not previous:
            previous, converted = value, convert(value)
        yield converted
