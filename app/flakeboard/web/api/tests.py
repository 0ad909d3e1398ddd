from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from flakeboard.domain.findings import DivergenceKind, HazardKind, RecentRate, Verdict
from flakeboard.domain.records import AssessedTest, FailedAttempt
from flakeboard.services import tests
from flakeboard.store.results.tests import TestFilter, TestOrder
from flakeboard.web.api._paging import Paged
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API, attachment_url
from flakeboard.wire import tests as wire
from flakeboard.wire.envelopes import Page
from flakeboard.wire.tests import Attachment

router = APIRouter(prefix=PROJECT_API + "/tests", tags=["tests"])


def _show_test(test: AssessedTest) -> wire.Test:
    counts = {"attempts": test.ci + test.local, "ci_attempts": test.ci, "local_attempts": test.local}
    said = test.assessment
    variants = [shaped(wire.VariantRate, each, **_recent(each.recent)) for each in said.variants]
    return shaped(wire.Test, test, test.names, said, variants=variants, **counts, **_recent(said.recent_rate))


def _recent(rate: RecentRate | None) -> dict[str, object]:
    values = (rate.value, rate.failures, rate.runs) if rate else (None, None, None)
    return dict(zip(("recent_rate", "recent_failures", "recent_runs"), values, strict=True))


def _show_failure(project: str, attempt: FailedAttempt) -> wire.FailedAttempt:
    files = [shaped(Attachment, each, url=attachment_url(each.id, project)) for each in attempt.attachments]
    return shaped(wire.FailedAttempt, attempt, attempt.failure, attachments=files)


@router.get("")
def list_tests(
    backend: UsesBackend,
    project: AnalysedProject,
    paged: Paged,
    verdict: Verdict | None = None,
    finding: Annotated[DivergenceKind | HazardKind | None, Query(description="Only tests with one.")] = None,
    q: Annotated[str, Query(description="Words from its names, now or earlier, or a node id.")] = "",
    owner: Annotated[str, Query(description="As in CODEOWNERS, or `-` for those with none.")] = "",
    sort: TestOrder = TestOrder.ID,
) -> Page[wire.Test]:
    """One item for each test, whatever its variants."""
    wanted = TestFilter(verdict, (finding.value,) if finding else (), q, owner)
    fetch = partial(tests.list_tests, backend, project, wanted, sort)
    return paged.page(fetch, _show_test, (lambda test: (test.id,)) if sort is TestOrder.ID else None)


@router.get("/{test_id}")
def get_test(backend: UsesBackend, project: AnalysedProject, test_id: Id) -> wire.Test:
    """The old id of a renamed test gives the test that it was joined to."""
    return _show_test(tests.get_test(backend, project, test_id))


@router.get("/{test_id}/failures")
def list_failures(
    backend: UsesBackend, project: NamedProject, test_id: Id, paged: Paged
) -> Page[wire.FailedAttempt]:
    """What its failed attempts said, latest upload first."""
    fetch = partial(tests.list_failures, backend, project, test_id)
    show = partial(_show_failure, project.name)
    return paged.page(fetch, show, lambda attempt: (-attempt.upload, attempt.position))
