from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from flakeboard.services.projects import list_projects
from flakeboard.services.tests import count_tests
from flakeboard.store.tests import TestFilter
from flakeboard.web.dependencies import Calling, UsesBackend
from flakeboard.web.needs import Need, needs

router = APIRouter(tags=["health"])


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
