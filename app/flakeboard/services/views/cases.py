"""What a case's page, its Markdown and its forms show."""

from collections.abc import Sequence
from dataclasses import dataclass

from flakeboard.domain.cases.case import Case, Event
from flakeboard.domain.cases.markdown import as_markdown
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, Run
from flakeboard.domain.retention import cited_uploads
from flakeboard.services.backend import Backend
from flakeboard.services.cases.lookup import list_cases
from flakeboard.services.tests import assessed_by_id
from flakeboard.services.views.board import revision_of
from flakeboard.services.views.evidence import EvidenceReport, gather_evidence
from flakeboard.store import analyses
from flakeboard.store.database import Transaction
from flakeboard.store.results import failure_groups, runs, tests, uploads
from flakeboard.store.results.failure_groups import FailureScope
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.triage import case_lists, cases
from flakeboard.store.triage.case_lists import OPEN_STAGES, CaseFilter, CaseOrder

TESTS_ASSESSED = 8

TESTS_SEARCHED = 8
RUNS_OFFERED = 10
CASES_OFFERED = 200


@dataclass(frozen=True, slots=True)
class StillStored:
    """What is left of the things that a case cites. A run can be deleted, and its failures with it."""

    failing_run: bool
    runs: dict[int, int]  # by upload
    signatures: set[int]


@dataclass(frozen=True, slots=True)
class CaseReport:
    case: Case
    timeline: list[Event]
    lead: EvidenceReport
    tests: dict[int, AssessedTest]  # the first few
    stored: StillStored
    revision: str


def report_case(backend: Backend, project: Project, case_id: int) -> CaseReport:
    with backend.database.read() as tx:
        case, timeline = cases.get_case(tx, project.id, case_id), cases.timeline(tx, project.id, case_id)
        joins = tests.joins(tx, project.id)
        assessed = assessed_by_id(tx, project, case.tests[:TESTS_ASSESSED])
        lead = assessed[case.lead.test]
        evidence = gather_evidence(tx, project, joins, lead, case.lead.finding, case)
        stored = _still_stored(tx, project, case, timeline)
        return CaseReport(case, timeline, evidence, assessed, stored, revision_of(tx, project))


def case_as_markdown(backend: Backend, project: Project, case_id: int) -> str:
    """With the failure that its page shows."""
    report = report_case(backend, project, case_id)
    shown = report.lead.main_failure
    example = (shown.upload, shown.example.failure) if shown else None
    return as_markdown(report.case, report.timeline, example)


def _still_stored(tx: Transaction, project: Project, case: Case, timeline: Sequence[Event]) -> StillStored:
    cited = uploads.get_uploads(tx, cited_uploads([case], timeline))
    new = case.verification.new_signatures if case.verification else ()
    scope = FailureScope(project.id, signatures=new)
    counts = failure_groups.count_by_signature(tx, scope, len(new)) if new else []
    run = case.failing_run
    return StillStored(
        failing_run=run is not None and runs.count_runs(tx, project.id, RunFilter(ids=(run,))) > 0,
        runs={upload: each.upload.run for upload, each in cited.items()},
        signatures={count.signature for count in counts},
    )


def get_cases(backend: Backend, project: Project, case_ids: Sequence[int]) -> list[Case]:
    with backend.database.read() as tx:
        found = cases.get_cases(tx, project.id, case_ids)
    return [found[case_id] for case_id in case_ids]


def failing_runs(backend: Backend, project: Project, case: Case) -> list[Run]:
    """The latest runs that could be linked as its reproduction, which an outage is not."""
    if not case.kind.about_failures:
        return []
    with backend.database.read() as tx:
        joins = tests.joins(tx, project.id)
        ids = tuple(each for test in case.tests[:TESTS_SEARCHED] for each in joins.ids_of(test))
        outages = {outage.run for outage in analyses.last_analysis(tx, project.id).overview.outages}
        failing = runs.list_runs(tx, project.id, RunFilter(failed_tests=ids), RUNS_OFFERED)
    return [run for run in failing if run.id not in outages]


def assignees(backend: Backend, project: Project) -> list[str]:
    with backend.database.read() as tx:
        return case_lists.assignees(tx, project.id)


def merge_candidates(backend: Backend, project: Project, case: Case) -> list[Case]:
    listed = list_cases(backend, project, CaseFilter(stages=OPEN_STAGES), CaseOrder.IMPACT, CASES_OFFERED)
    return [other for other in listed if other.id != case.id]
