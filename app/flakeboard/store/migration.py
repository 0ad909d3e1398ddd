"""Brings a database to this release's schema."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DatabaseError

from flakeboard.domain.errors import InvalidError
from flakeboard.resources import resource_folder
from flakeboard.store.database import Database, Lock, Transaction

VERSION_TABLE = "flakeboard_version"  # not Alembic's default, which another application's database may hold


def alembic_config(tx: Transaction | None) -> Config:
    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
    return config


def is_known(schema: Sequence[str]) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(None)).walk_revisions()
    return {script.revision for script in scripts}.issuperset(schema)


def check_schema(tx: Transaction) -> Sequence[str]:
    """The migrations that the database stands at: none if it is empty."""
    schema = MigrationContext.configure(tx, opts={"version_table": VERSION_TABLE}).get_current_heads()
    if not is_known(schema):
        raise InvalidError(
            "The database was written by a newer Flakeboard, and has not been touched. "
            "Upgrade Flakeboard, or restore a backup made by this release into an empty database."
        )
    return schema


def upgrade(tx: Transaction, schema: Sequence[str] = ("head",)) -> None:
    for revision in schema:
        command.upgrade(alembic_config(tx), revision)


@contextmanager
def explaining_faults(database: Database) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise InvalidError(f"Cannot use the database at {database.location}: {error.orig}.") from error


@contextmanager
def changing_schema(database: Database) -> Iterator[Transaction]:
    """One transaction, so that a failure leaves the database as it was."""
    with explaining_faults(database), database.exclusively(Lock.MIGRATION), database.write() as tx:
        yield tx


def migrate(database: Database, then: Callable[[Transaction], None] | None = None) -> None:
    """`then` changes data by the application's own rules, which a migration may not import."""
    with changing_schema(database) as tx:
        check_schema(tx)
        upgrade(tx)
        if then:
            then(tx)
