"""Looking up tests with what the last analysis said of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.result import Tallies
from flakeboard.domain.analysis.verdicts.reasons import assess_quiet
from flakeboard.domain.findings import Verdict
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, Counts, FailedAttempt, Finding, Test
from flakeboard.services.backend import Backend
from flakeboard.store import analyses, assessments, findings
from flakeboard.store.database import Transaction
from flakeboard.store.results import failures, tests
from flakeboard.store.results.attachments import with_attachments
from flakeboard.store.results.tests import TestFilter, TestOrder
from flakeboard.store.triage.cases import case_ids_by_test
from flakeboard.store.triage.owners import owners_by_test


@dataclass(frozen=True, slots=True)
class NamedFindings:
    items: list[tuple[Test, Finding]]
    total: int


def list_tests(
    backend: Backend, project: Project, wanted: TestFilter, order: TestOrder, limit: int, offset: int = 0
) -> list[AssessedTest]:
    with backend.database.read() as tx:
        listed = tests.list_tests(tx, project.id, wanted, order, limit, offset)
        return with_assessments(tx, project, listed, brief=True)


def count_tests(backend: Backend, project: Project, wanted: TestFilter) -> dict[Verdict, int]:
    with backend.database.read() as tx:
        return tests.count_by_verdict(tx, project.id, wanted)


def get_test(backend: Backend, project: Project, test_id: int) -> AssessedTest:
    """A renamed test's old id leads to the test that it was joined to."""
    with backend.database.read() as tx:
        survivor = tests.joins(tx, project.id).survivor(test_id)
        return with_assessments(tx, project, [tests.get_test(tx, project.id, survivor)])[0]


def list_failures(
    backend: Backend, project: Project, test_id: int, limit: int, offset: int = 0
) -> list[FailedAttempt]:
    with backend.database.read() as tx:
        joins = tests.joins(tx, project.id)
        test = tests.get_test(tx, project.id, joins.survivor(test_id))
        return with_attachments(tx, failures.failures_of_tests(tx, joins.ids_of(test.id), limit, offset))


def findings_since(backend: Backend, project: Project, upload_id: int, limit: int) -> NamedFindings:
    """Verdicts come before divergences and hazards."""
    with backend.database.read() as tx:
        found = findings.list_findings(tx, project.id, since_upload=upload_id)
        first = sorted(found, key=lambda finding: finding.kind not in (Verdict.BROKEN, Verdict.FLAKY))[:limit]
        named = tests.get_tests(tx, {finding.test for finding in first})
    return NamedFindings([(named[finding.test], finding) for finding in first], len(found))


def worst_tests(tx: Transaction, project: Project, verdict: Verdict, limit: int) -> list[AssessedTest]:
    listed = tests.list_tests(tx, project.id, TestFilter(verdict), TestOrder.IMPACT, limit)
    return with_assessments(tx, project, listed, brief=True)


def assessed_by_id(tx: Transaction, project: Project, test_ids: Iterable[int]) -> dict[int, AssessedTest]:
    """An earlier name's id leads to the test that it was joined to."""
    joins = tests.joins(tx, project.id)
    survivors = {test: joins.survivor(test) for test in test_ids}
    listed = list(tests.get_tests(tx, set(survivors.values())).values())
    assessed = {test.id: test for test in with_assessments(tx, project, listed)}
    return {test: assessed[survivor] for test, survivor in survivors.items()}


def with_assessments(
    tx: Transaction, project: Project, listed: Sequence[Test], *, brief: bool = False
) -> list[AssessedTest]:
    ids = [test.id for test in listed]
    stored = assessments.get_assessments(tx, ids, brief=brief)
    tallies = analyses.last_tallies(tx, project.id)
    cases = case_ids_by_test(tx, project.id, ids)
    owners = owners_by_test(tx, ids)
    assessed = []
    for test in listed:
        ci, local, cached = _counts(tallies, test.id)
        both = ci + local
        assessment = stored.get(test.id) or assess_quiet(both.passed, both.skipped, cached=cached)
        assessed.append(
            AssessedTest(
                test.id, test.names, assessment, ci, local, cases.get(test.id), owners.get(test.id, ())
            )
        )
    return assessed


def _counts(tallies: Tallies, test_id: int) -> tuple[Counts, Counts, bool]:
    """In CI and locally, and whether a cache has restored its result."""
    place = np.searchsorted(tallies.test, np.int32(test_id))
    if place == len(tallies.test) or tallies.test[place] != test_id:
        return Counts(), Counts(), False
    ci, local = tallies.counts[place].tolist()
    return Counts(*ci), Counts(*local), bool(tallies.cached[place])
