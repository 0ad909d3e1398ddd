"""What every use case works with."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from flakeboard.domain.projects import Project
from flakeboard.services.alerts.encryption import encrypt_destinations
from flakeboard.services.id_cache import TestIdCache
from flakeboard.services.metrics import Metrics
from flakeboard.services.remasking import remask_signatures
from flakeboard.settings import Settings
from flakeboard.store import projects
from flakeboard.store.cases import refill_columns
from flakeboard.store.database import Database, Transaction
from flakeboard.store.migration import migrate


def _system_time() -> datetime:
    return datetime.now(UTC)


@dataclass
class Backend:
    settings: Settings
    database: Database
    now: Callable[[], datetime] = _system_time
    data_changed: threading.Event = field(default_factory=threading.Event)  # wakes the analyst
    uploads_in_line: threading.Event = field(default_factory=threading.Event)  # holds the analyst back
    test_ids: TestIdCache = field(default_factory=TestIdCache)
    metrics: Metrics = field(default_factory=Metrics)

    @contextmanager
    def write(self, project: Project, *, reanalyse: bool = False) -> Iterator[Transaction]:
        """A transaction in which nobody else writes to the project.

        Pass `reanalyse` for a change to anything that the analysis reads.
        """
        with self.database.write() as tx:
            projects.lock_project(tx, project.id)
            yield tx
            if reanalyse:
                projects.mark_stale(tx, project.id)
        if reanalyse:
            self.data_changed.set()


@contextmanager
def open_backend(settings: Settings) -> Iterator[Backend]:
    """Connect to the database and migrate it."""
    with closing(Database(settings.database_url)) as database:
        migrate(database, then=lambda tx: upgrade_data(tx, settings))
        yield Backend(settings, database)


def upgrade_data(tx: Transaction, settings: Settings) -> None:
    """What follows the migrations, at start-up and after a restore."""
    refill_columns(tx)
    remask_signatures(tx)
    encrypt_destinations(tx, settings)
