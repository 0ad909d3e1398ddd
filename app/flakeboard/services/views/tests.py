"""What the table of tests, a test's page and the list of divergences show, each from one snapshot."""

from dataclasses import dataclass, replace
from datetime import datetime

from flakeboard.domain.analysis.result import Overview
from flakeboard.domain.findings import Divergence, DivergenceKind, Verdict
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, Test
from flakeboard.services.backend import Backend
from flakeboard.services.tests import assessed_by_id, with_assessments
from flakeboard.services.views.evidence import EvidenceReport, gather_evidence, most_pressing
from flakeboard.services.views.failure_groups import with_tests
from flakeboard.services.views.histories import Histories, plotted_divergence, recent_histories
from flakeboard.store import analyses, findings
from flakeboard.store.results import tests
from flakeboard.store.results.failure_groups import count_signatures
from flakeboard.store.results.tests import TestFilter, TestOrder
from flakeboard.store.triage import cases, owners

# A test that checks nothing matters more than one that fails, which at least is noticed.
_GRAVEST_FIRST = (
    DivergenceKind.HOLLOW,
    DivergenceKind.FAILS,
    DivergenceKind.FASTER,
    DivergenceKind.SKIPPED,
    DivergenceKind.MISSING,
)


@dataclass(frozen=True, slots=True)
class TestListing:
    tests: list[AssessedTest]
    total: int
    verdicts: dict[Verdict, int]  # of the tests that match, whichever verdict was asked for
    owners: list[str]  # to choose from


@dataclass(frozen=True, slots=True)
class TestReport:
    evidence: EvidenceReport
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


@dataclass(frozen=True, slots=True)
class DivergentTest:
    test: AssessedTest
    divergences: list[Divergence]
    histories: Histories  # empty unless they are plotted


@dataclass(frozen=True, slots=True)
class DivergenceListing:
    overview: Overview
    kinds: dict[DivergenceKind, int]  # how many tests show each
    items: list[DivergentTest]
    total: int


def browse_divergences(
    backend: Backend, project: Project, kind: DivergenceKind | None, limit: int, offset: int
) -> DivergenceListing:
    wanted = (kind,) if kind else _GRAVEST_FIRST
    with backend.database.read() as tx:
        found = findings.list_findings(tx, project.id, _GRAVEST_FIRST)
        by_kind = {each: {f.test for f in found if f.kind == each} for each in _GRAVEST_FIRST}
        ids = list(dict.fromkeys(test for each in wanted for test in sorted(by_kind[each])))
        listed = list(assessed_by_id(tx, project, ids[offset : offset + limit]).values())
        shown = {test.id: [d for d in test.assessment.divergences if d.kind in wanted] for test in listed}
        plotted = [test for test in listed if plotted_divergence(shown[test.id])]
        histories = recent_histories(tx, project, tests.joins(tx, project.id), plotted)
        overview = analyses.last_analysis(tx, project.id).overview
    items = [DivergentTest(test, shown[test.id], histories.get(test.id, {})) for test in listed]
    return DivergenceListing(
        overview, {each: len(affected) for each, affected in by_kind.items()}, items, len(ids)
    )
