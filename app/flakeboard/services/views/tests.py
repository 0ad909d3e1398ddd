"""Everything that the table of tests and a test's page show, each from one snapshot."""

from dataclasses import dataclass, replace
from datetime import datetime

from flakeboard.domain.findings import Verdict
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, Test
from flakeboard.services.backend import Backend
from flakeboard.services.tests import with_assessments
from flakeboard.services.views.evidence import Evidence, gather_evidence, most_pressing
from flakeboard.services.views.failure_groups import with_tests
from flakeboard.store import cases, owners, tests
from flakeboard.store.failure_groups import count_signatures
from flakeboard.store.tests import TestFilter, TestOrder


@dataclass(frozen=True, slots=True)
class TestListing:
    tests: list[AssessedTest]
    total: int
    verdicts: dict[Verdict, int]  # of the tests that match, whichever verdict was asked for
    owners: list[str]  # to choose from


@dataclass(frozen=True, slots=True)
class TestReport:
    evidence: Evidence
    first_seen_at: datetime
    earlier: list[Test]  # its names before a rename
    signatures: int

    @property
    def test(self) -> AssessedTest:
        return self.evidence.test


def browse_tests(
    backend: Backend, project: Project, wanted: TestFilter, order: TestOrder, limit: int, offset: int
) -> TestListing:
    with backend.database.read() as tx:
        verdicts = tests.count_by_verdict(tx, project.id, replace(wanted, verdict=None))
        listed = tests.list_tests(tx, project.id, wanted, order, limit, offset)
        return TestListing(
            tests=with_assessments(tx, project, listed, brief=True),
            total=verdicts[wanted.verdict] if wanted.verdict else sum(verdicts.values()),
            verdicts=verdicts,
            owners=owners.all_owners(tx, project.id),
        )


def report_test(backend: Backend, project: Project, test_id: int) -> TestReport:
    """An earlier name's id leads to the test that it was joined to."""
    with backend.database.read() as tx:
        joins = tests.joins(tx, project.id)
        stored = tests.get_test(tx, project.id, joins.survivor(test_id))
        (test,) = with_assessments(tx, project, [stored])
        ids = joins.ids_of(test.id)
        earlier = list(tests.get_tests(tx, ids[1:]).values())
        case = cases.get_case(tx, project.id, test.case) if test.case else None
        evidence = gather_evidence(tx, project, joins, test, *most_pressing(test, case))
        others = replace(evidence.scope, tests=(), without_tests=ids)
        return TestReport(
            evidence=replace(evidence, failures=with_tests(tx, project, evidence.failures, others)),
            first_seen_at=min(each.first_seen_at for each in (stored, *earlier)),
            earlier=earlier,
            signatures=count_signatures(tx, evidence.scope),
        )
