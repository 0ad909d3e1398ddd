"""What every use case works with."""

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from flakeboard.domain.projects import Project
from flakeboard.services.alerts.encryption import encrypt_destinations
from flakeboard.services.analysis.loading import KeptHistories
from flakeboard.services.id_cache import TestIdCache
from flakeboard.services.monitoring import Metrics, start_logging
from flakeboard.services.remasking import remask_signatures
from flakeboard.services.workers import WorkerPool
from flakeboard.settings import Settings
from flakeboard.store import projects
from flakeboard.store.database import Database, Lock, Transaction
from flakeboard.store.migration import migrate
from flakeboard.store.triage.cases import refill_columns

Result = TypeVar("Result")


def _system_time() -> datetime:
    return datetime.now(UTC)


@dataclass
class Backend:
    settings: Settings
    database: Database
    now: Callable[[], datetime] = _system_time
    test_ids: TestIdCache = field(default_factory=TestIdCache)
    histories: KeptHistories = field(default_factory=KeptHistories)
    metrics: Metrics = field(default_factory=Metrics)
    disk_full_at: float | None = None  # monotonic; None again once an upload is stored
    # A server has both. A command that works on the database does the work in its own process.
    workers: "WorkerPool[Backend] | None" = None
    when_analysed: Callable[[Project, int | None], Future[Project]] | None = None

    def in_worker(self, job: Callable[["Backend"], Result], *, topic: Hashable) -> Result:
        return self.workers.call(job, topic=topic) if self.workers else job(self)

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

    def editing(self, project: Project) -> AbstractContextManager[None]:
        """Hold it from the conflict check until the save, or two forms sent at once would both pass."""
        return self.database.exclusively(Lock.EDIT, project.id)


@contextmanager
def open_backend(settings: Settings) -> Iterator[Backend]:
    """Connect to the database and migrate it."""
    with closing(Database(settings.database_url)) as database:
        migrate(database, then=lambda tx: upgrade_data(tx, settings))
        yield Backend(settings, database)


def worker_backend(settings: Settings) -> Backend:
    """For a worker process, whose parent has migrated the database."""
    start_logging(settings)
    return Backend(settings, Database(settings.database_url))


def upgrade_data(tx: Transaction, settings: Settings) -> None:
    """Data changes that run after the migrations, at start-up and after a restore."""
    refill_columns(tx)
    remask_signatures(tx)
    encrypt_destinations(tx, settings)
