"""What the forms about cases show and offer."""

from collections.abc import Sequence

from flakeboard.domain.cases.case import Case
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Run
from flakeboard.services.backend import Backend
from flakeboard.services.cases.lookup import list_cases
from flakeboard.store import analyses, case_lists, cases, runs, tests
from flakeboard.store.case_lists import OPEN_STAGES, CaseFilter, CaseOrder
from flakeboard.store.runs import RunFilter

TESTS_SEARCHED = 8
RUNS_OFFERED = 10
CASES_OFFERED = 200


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
