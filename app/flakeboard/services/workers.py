"""Worker processes. They parse uploads and analyse projects, so that pages do not wait for the GIL."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Hashable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Generic, TypeVar

from flakeboard.domain.errors import FlakeboardError, UnavailableError

# At the default of 700, collections look through a large upload again and again. At far more than this,
# the cycles that SQLAlchemy leaves behind each batch of rows pile up.
OBJECTS_BETWEEN_COLLECTIONS = 20_000

# On a busy machine, the web process gets the processor before its workers do.
NICENESS = 5

# A fork of a clean process is ready at once, where a new interpreter takes seconds. A fork of the server
# would copy the locks that other threads hold. The fork server needs a socket in the temporary folder.
_START_METHODS = ("forkserver", "spawn") if sys.platform == "linux" else ("spawn",)
if "forkserver" in _START_METHODS:
    multiprocessing.set_forkserver_preload(["flakeboard.services.worker_preload"])

State = TypeVar("State")
Result = TypeVar("Result")


class WorkerDiedError(UnavailableError):
    """Its transaction was committed whole or not at all, so the job can be repeated."""


class WorkerPool(Generic[State]):
    """Up to `size` processes, and more whenever all are busy, so callers limit how many jobs run at once.

    Each process calls `set_up` once, and gives its result to every job. Both are sent by pickling.
    """

    def __init__(self, set_up: Callable[[], State], size: int) -> None:
        self._set_up, self._size = set_up, size
        self._lock = threading.Lock()
        self._is_closed = False
        self._idle = [_Worker(set_up)]  # one is ready for the first job
        self._busy: set[_Worker] = set()

    def call(self, job: Callable[[State], Result], *, topic: Hashable) -> Result:
        """Jobs of one topic go to the same process while it is free, to reuse its caches."""
        worker = self._take(topic)
        try:
            return worker.call(job, topic)
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)

    def close(self) -> None:
        """A job under way is cut short, and the database rolls back what it began."""
        with self._lock:
            self._is_closed = True
            for worker in [*self._idle, *self._busy]:
                worker.process.kill()
                worker.process.join()

    def _take(self, topic: Hashable) -> "_Worker":
        with self._lock:
            if self._is_closed:
                raise UnavailableError("The server is stopping. Try again shortly.")
            self._idle = [each for each in self._idle if each.process.is_alive()]
            worker = max(self._idle, key=lambda each: each.suitability(topic), default=None)
            has_room = len(self._idle) + len(self._busy) < self._size
            if worker is None or (has_room and worker.suitability(topic) < 0):
                worker = _Worker(self._set_up)
            else:
                self._idle.remove(worker)
            self._busy.add(worker)
            return worker


class _Worker:
    def __init__(self, set_up: Callable[[], object]) -> None:
        self._slowest: dict[Hashable, float] = {}  # by topic: about what it costs to fill its caches
        for method in _START_METHODS:
            try:
                self._pipe, far_end = multiprocessing.Pipe()
                context: Any = multiprocessing.get_context(method)
                self.process: BaseProcess = context.Process(target=_work, args=(far_end, set_up))
                with far_end:
                    self.process.start()
                return
            except (OSError, EOFError) as error:  # an upload would take an OSError for a full disk
                cause = getattr(error, "strerror", None) or error
        raise UnavailableError(f"No worker process could be started: {cause}.")

    def suitability(self, topic: Hashable) -> float:
        """Seconds that this worker's caches save the topic, minus the most that they save any other."""
        others = (seconds for other, seconds in self._slowest.items() if other != topic)
        return self._slowest.get(topic, 0) - max(others, default=0)

    def call(self, job: Callable[[State], Result], topic: Hashable) -> Result:
        result: Result
        try:
            self._pipe.send(job)
            result, error, seconds = self._pipe.recv()
        except (EOFError, OSError):
            self.process.kill()
            self.process.join()
            raise WorkerDiedError(
                f"A worker process died (exit code {self.process.exitcode}), perhaps for lack of memory. "
                "Nothing is lost; try again shortly."
            ) from None
        self._slowest[topic] = max(seconds, self._slowest.get(topic, 0))
        if error:
            raise error
        return result


def _work(pipe: Connection, set_up: Callable[[], object]) -> None:
    # Ctrl-C and systemd signal the whole group, but requests under way still need their workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(NICENESS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(OSError):  # Linux, short of memory, then kills a worker and not the server
        Path("/proc/self/oom_score_adj").write_text("500")
    state = set_up()
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with suppress(EOFError, ConnectionError):
        while True:
            job, began = pipe.recv(), time.process_time()
            pipe.send((*_outcome(job, state), time.process_time() - began))


def _outcome(job: Callable[[object], object], state: object) -> tuple[object, Exception | None]:
    try:
        return job(state), None
    except FlakeboardError as refusal:
        return None, refusal
    except Exception:  # as text, since a traceback cannot be pickled
        return None, RuntimeError(f"In a worker process:\n{traceback.format_exc()}")


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
