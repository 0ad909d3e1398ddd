"""Drafts a migration from the difference between the tables and the migrations so far.

Usage: python migrations/draft.py REVISION "What it does."
"""

import sys
from tempfile import TemporaryDirectory

from alembic import command

from flakeboard.store.database import Database
from flakeboard.store.migration import alembic_config, migrate

if __name__ == "__main__":
    revision, message = sys.argv[1:]
    with TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/draft.db")
        migrate(database)
        with database.write() as tx:
            command.revision(alembic_config(tx), message, autogenerate=True, rev_id=revision)
        database.close()
