import time

from anyio import CapacityLimiter, move_on_after, to_thread
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from flakeboard.domain.access.callers import Need
from flakeboard.domain.errors import DiskFullError, UnavailableError
from flakeboard.services.projects import list_projects
from flakeboard.services.tests import count_tests
from flakeboard.store.results.tests import TestFilter
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Calling, UsesBackend

DATABASE_SECONDS = 3
DISK_FULL_SECONDS = 60  # not for ever: a load balancer would never again send the upload that clears it

router = APIRouter(tags=["health"])


@router.get("/healthz")
@needs(Need.PUBLIC)
async def check_health(backend: UsesBackend) -> dict[str, str]:
    """200 after a round trip to the database, else 503. Also 503 just after a write found the disk full."""
    if backend.disk_full_at and time.monotonic() - backend.disk_full_at < DISK_FULL_SECONDS:
        raise DiskFullError("The disk of the database or of the temporary folder is full. Free some space.")
    with move_on_after(DATABASE_SECONDS):
        # Not in the shared pool of threads, which requests fill while the database is frozen.
        await to_thread.run_sync(
            backend.database.check_health, abandon_on_cancel=True, limiter=CapacityLimiter(1)
        )
        return {"status": "ok"}
    raise UnavailableError(f"The database did not answer within {DATABASE_SECONDS} seconds.")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
@needs(Need.ANY_READER)
def read_metrics(backend: UsesBackend, caller: Calling) -> Response:
    """For Prometheus: this server's own figures, and those of the projects that the caller may see."""
    now = CollectorRegistry()
    tests = Gauge("flakeboard_tests", "Tests by verdict.", ["project", "verdict"], registry=now)
    failing = Gauge(
        "flakeboard_analysis_failing", "1 while the last analysis failed.", ["project"], registry=now
    )
    disk_full = Gauge("flakeboard_disk_full", "1 from a write without room to the next upload.", registry=now)
    disk_full.set(backend.disk_full_at is not None)
    for project in list_projects(backend):
        if caller.sees(project.name):
            failing.labels(project.name).set(project.analysis_error is not None)
            for verdict, count in count_tests(backend, project, TestFilter()).items():
                tests.labels(project.name, verdict.value).set(count)
    text = generate_latest(backend.metrics.registry) + generate_latest(now)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
