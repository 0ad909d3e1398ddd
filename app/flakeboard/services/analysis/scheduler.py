"""Decides which project the workers analyse next, and tells readers when their data version is analysed.

Projects take turns in the order in which they fell behind, and each has at most one pass under way. All
that it knows comes from the database, so any number of servers and workers can run beside each other.
"""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue

from flakeboard import __version__
from flakeboard.domain.errors import DiskFullError, FlakeboardError, NotFoundError
from flakeboard.domain.projects import Project
from flakeboard.services.analysis.passes import analyse_unless_taken, record_failure
from flakeboard.services.backend import Backend, worker_backend
from flakeboard.services.projects import list_projects
from flakeboard.services.workers import WorkerDiedError, WorkerPool
from flakeboard.store import projects

QUIET_SECONDS = 0.5  # the shards of a run, or an import, come in a burst that needs only one pass
LONGEST_DELAY_SECONDS = 10  # but a steady stream must not put the pass off for ever
RETRY_SECONDS = 30  # after a failed pass, unless a reader asks sooner
LOOK_SECONDS = 0.05  # between looks at a pass that does not report here: another machine's, or half done

log = logging.getLogger(__name__)


@contextmanager
def running_workers(backend: Backend, *, for_uploads: bool = True) -> Iterator[None]:
    """While it lasts, uploads are read and projects analysed in processes of their own."""
    with backend.database.write() as tx:
        projects.mark_stale_unless_analysed_by(tx, __version__)
    set_up = partial(worker_backend, backend.settings)
    size = backend.settings.workers + 1  # with a spare, no project has to borrow the largest one's process
    with ExitStack() as stack:
        if for_uploads:
            backend.workers = stack.enter_context(closing(WorkerPool(set_up, size)))
        # Apart from the others, so that no upload occupies the process that holds a project's history.
        analysing = stack.enter_context(closing(WorkerPool(set_up, size)))
        backend.when_analysed = stack.enter_context(closing(Scheduler(backend, analysing))).when_analysed
        yield


@dataclass(slots=True)
class _Reader:
    project: Project  # as of the version that it needs
    upload: int | None  # if the early verdicts on this one will do
    future: Future[Project] = field(default_factory=Future)
    had_a_pass: bool = False


@dataclass(frozen=True, slots=True)
class _PassEnded:
    project_id: int
    error: Exception | None


@dataclass(slots=True)
class Turn:
    """A project's place in the queue."""

    version: int
    since: float
    changed_at: float

    def is_due(self, now: float) -> bool:
        return now - self.changed_at >= QUIET_SECONDS or now - self.since >= LONGEST_DELAY_SECONDS


class Scheduler:
    """Only its own thread touches its state. Other threads send it events."""

    def __init__(self, backend: Backend, workers: WorkerPool[Backend] | None = None) -> None:
        self._backend, self._workers = backend, workers
        self._events: SimpleQueue[_Reader | _PassEnded] = SimpleQueue()
        self._stopping = threading.Event()
        self._readers: list[_Reader] = []
        self._queue: dict[int, Turn] = {}  # by project, in order of arrival
        self._running: set[int] = set()
        self._retry_at: dict[int, float] = {}
        threading.Thread(target=self._work, name="scheduler", daemon=True).start()

    def when_analysed(self, project: Project, upload: int | None = None) -> Future[Project]:
        """The project, once the analysis has reached the data version that it has now."""
        reader = _Reader(project, upload)
        reader.future.set_running_or_notify_cancel()  # a request that is cancelled leaves it alone
        self._events.put(reader)
        return reader.future

    def close(self) -> None:
        self._stopping.set()

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                listed = {project.id: project for project in list_projects(self._backend)}
                self._answer_readers(listed)
                self._start_passes(listed, time.monotonic())
            except Exception as error:
                if not isinstance(error, FlakeboardError):  # /healthz tells of a database that is down
                    log.exception("Could not look for projects to analyse.")
                self._refuse(self._readers, error)
            gate_waits = any(reader.upload for reader in self._readers)
            with suppress(Empty):
                self._take(self._events.get(timeout=LOOK_SECONDS if gate_waits else QUIET_SECONDS))
                while True:
                    self._take(self._events.get_nowait())

    def _take(self, event: _Reader | _PassEnded) -> None:
        if isinstance(event, _Reader):
            self._readers.append(event)
            return
        self._running.remove(event.project_id)
        self._retry_at[event.project_id] = time.monotonic() + (RETRY_SECONDS if event.error else 0)
        if event.error:
            self._refuse(
                [each for each in self._readers_of(event.project_id) if each.had_a_pass], event.error
            )

    def _answer_readers(self, listed: Mapping[int, Project]) -> None:
        for reader in self._readers:
            latest = listed.get(reader.project.id)
            if latest is None:
                reader.future.set_exception(NotFoundError("The project has been deleted."))
                continue
            if latest.generation != reader.project.generation:
                reader.project = latest  # restored data has versions of its own
            if latest.has_analysed(reader.project.data_version, reader.upload):
                reader.future.set_result(latest)
        self._readers = [each for each in self._readers if not each.future.done()]

    def _refuse(self, readers: list[_Reader], error: Exception) -> None:
        for reader in readers:
            reader.future.set_exception(error)
        self._readers = [each for each in self._readers if not each.future.done()]

    def _readers_of(self, project_id: int) -> list[_Reader]:
        return [each for each in self._readers if each.project.id == project_id]

    def _start_passes(self, listed: Mapping[int, Project], now: float) -> None:
        behind = {key: each for key, each in listed.items() if each.stale and key not in self._running}
        self._queue = {key: turn for key, turn in self._queue.items() if key in behind}
        for key, project in behind.items():
            turn = self._queue.setdefault(key, Turn(project.data_version, now, now))
            if turn.version != project.data_version:
                turn.version, turn.changed_at = project.data_version, now
        for key, turn in list(self._queue.items()):
            readers = self._readers_of(key)
            is_due = readers or (turn.is_due(now) and now >= self._retry_at.get(key, now))
            if is_due and len(self._running) < self._backend.settings.workers:
                del self._queue[key]
                self._running.add(key)
                for reader in readers:
                    reader.had_a_pass = True
                threading.Thread(target=self._run_pass, args=(behind[key],), name="pass", daemon=True).start()

    def _run_pass(self, project: Project) -> None:
        failure = None
        try:
            began = time.monotonic()
            if self._analyse_in_worker(project):
                self._backend.metrics.analysis_seconds.observe(time.monotonic() - began)
            else:
                self._stopping.wait(LOOK_SECONDS)
        except Exception as error:
            failure = error
            if isinstance(error, DiskFullError):
                self._backend.disk_full_at = time.monotonic()
            if not (self._stopping.is_set() or isinstance(error, NotFoundError)):
                log.warning("%s is not analysed: %s", project.name, error)
        self._events.put(_PassEnded(project.id, failure))

    def _analyse_in_worker(self, project: Project) -> bool:
        job = partial(analyse_unless_taken, project=project)
        run = (
            partial(self._workers.call, job, topic=project.id)
            if self._workers
            else partial(job, self._backend)
        )
        # Retry once: the worker may have died for a reason unrelated to this project.
        with suppress(WorkerDiedError):
            return run()
        try:
            return run()
        except WorkerDiedError as error:
            if self._stopping.is_set():
                raise
            raise record_failure(self._backend, project, "its worker died, perhaps out of memory") from error
