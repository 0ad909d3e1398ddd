"""Alembic's entry point. `flakeboard.store.migration` supplies the connection and its transaction."""

from typing import Literal

from alembic import context
from sqlalchemy import TypeDecorator

from flakeboard.store.migration import VERSION_TABLE
from flakeboard.store.tables import whole_schema


def render_plain_types(kind: str, item: object, _context: object) -> str | Literal[False]:
    """A migration must not import the application, which will change after it is written."""
    return f"sa.{item.impl_instance!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=whole_schema(),
    version_table=VERSION_TABLE,
    render_item=render_plain_types,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
