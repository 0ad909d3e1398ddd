"""Works through the outbox in the background. All of its state is in the database."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from flakeboard.domain.errors import FlakeboardError, NotFoundError
from flakeboard.domain.projects import Project
from flakeboard.services.alerts.encryption import UNREADABLE, Cipher
from flakeboard.services.alerts.raising import announce_expiries
from flakeboard.services.alerts.sending import due_destinations, send_next
from flakeboard.services.backend import Backend
from flakeboard.store import projects
from flakeboard.store.alerts import destinations

POLL_SECONDS = 5  # which also keeps within Slack's one message a second
EXPIRY_SECONDS = 300
SENT_AT_ONCE = 4  # so that one slow receiver holds up no other

log = logging.getLogger(__name__)


@contextmanager
def alerting_in_background(backend: Backend) -> Iterator[None]:
    with _surviving():
        warn_of_missing_keys(backend)
    stopping = threading.Event()
    pool = ThreadPoolExecutor(SENT_AT_ONCE, thread_name_prefix="alerts")
    thread = threading.Thread(target=_work, args=(backend, pool, stopping), name="sender", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        pool.shutdown(cancel_futures=True)


def warn_of_missing_keys(backend: Backend) -> None:
    cipher = Cipher(backend.settings)
    with backend.database.read() as tx:
        for each in destinations.all_destinations(tx):
            if not cipher.can_read(each):
                project = projects.get_project(tx, each.project_id)
                log.warning(
                    "Nothing can be sent to destination %d of %s. %s", each.id, project.name, UNREADABLE
                )


def warn_of_expiries(backend: Backend) -> None:
    with backend.database.read() as tx:
        listening = {each.project_id for each in destinations.all_destinations(tx)}
        listed = [projects.get_project(tx, project_id) for project_id in listening]
    for project in listed:
        announce_expiries(backend, project)


def _work(backend: Backend, pool: ThreadPoolExecutor, stopping: threading.Event) -> None:
    under_way: dict[int, Future[None]] = {}
    expiries_due = time.monotonic()
    while not stopping.is_set():
        with _surviving():
            under_way = {key: future for key, future in under_way.items() if not future.done()}
            for project, destination in due_destinations(backend):
                if destination.id not in under_way:
                    under_way[destination.id] = pool.submit(_send, backend, project, destination.id)
            if time.monotonic() >= expiries_due:
                expiries_due = time.monotonic() + EXPIRY_SECONDS
                warn_of_expiries(backend)
        stopping.wait(POLL_SECONDS)


def _send(backend: Backend, project: Project, destination_id: int) -> None:
    with _surviving():
        send_next(backend, project, destination_id)


@contextmanager
def _surviving() -> Iterator[None]:
    try:
        yield
    except NotFoundError:
        pass  # the project or the destination has just been deleted
    except FlakeboardError as error:
        log.warning("Alerts have to wait: %s", error)
    except Exception:
        log.exception("Alerts could not be sent, and will be tried again.")
