"""Brings a database to this release's schema."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DatabaseError

from flakeboard.domain.errors import InvalidError
from flakeboard.resources import resource_folder
from flakeboard.store.database import Database, Lock, Transaction

VERSION_TABLE = "flakeboard_version"  # not Alembic's default, which another application's database may hold


def alembic_config(tx: Transaction) -> Config:
    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """All pending migrations run in one transaction, so a failure leaves the database as it was."""
    try:
        with database.exclusively(Lock.MIGRATION), database.write() as tx:
            config = alembic_config(tx)
            known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
            current = MigrationContext.configure(
                tx, opts={"version_table": VERSION_TABLE}
            ).get_current_heads()
            if not known.issuperset(current):
                raise InvalidError(
                    f"The database at {database.location} was written by a newer Flakeboard, and has not "
                    "been touched. Upgrade Flakeboard, or restore a backup made by this release."
                )
            command.upgrade(config, "heads")
    except DatabaseError as error:
        raise InvalidError(f"Cannot set up the database at {database.location}: {error.orig}.") from error
