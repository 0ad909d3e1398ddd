"""Looking up cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from statistics import median

from flakeboard.domain.cases.case import Case, Event, Stage
from flakeboard.domain.findings import Cause
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.store.triage import case_lists, cases
from flakeboard.store.triage.case_lists import CaseFilter, CaseOrder

CASES_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class CaseStatistics:
    stages: dict[Stage, int]
    causes: dict[Cause, int]  # the commonest first
    fixed: int
    median_time_to_fix: timedelta | None


def get_case(backend: Backend, project: Project, case_id: int) -> Case:
    with backend.database.read() as tx:
        return cases.get_case(tx, project.id, case_id)


def case_with_timeline(backend: Backend, project: Project, case_id: int) -> tuple[Case, list[Event]]:
    with backend.database.read() as tx:
        return cases.get_case(tx, project.id, case_id), cases.timeline(tx, project.id, case_id)


def list_cases(
    backend: Backend, project: Project, wanted: CaseFilter, order: CaseOrder, limit: int, offset: int = 0
) -> list[Case]:
    with backend.database.read() as tx:
        return case_lists.list_cases(tx, project.id, wanted, order, limit, offset)


def every_case(backend: Backend, project: Project, wanted: CaseFilter) -> Iterator[Case]:
    """A batch at a time, so that no transaction stays open while a slow client reads."""
    for offset in count(step=CASES_AT_ONCE):
        batch = list_cases(backend, project, wanted, CaseOrder.ID, CASES_AT_ONCE, offset)
        yield from batch
        if len(batch) < CASES_AT_ONCE:
            return


def count_cases(backend: Backend, project: Project, wanted: CaseFilter) -> dict[Stage, int]:
    with backend.database.read() as tx:
        return case_lists.count_by_stage(tx, project.id, wanted)


def case_statistics(backend: Backend, project: Project) -> CaseStatistics:
    with backend.database.read() as tx:
        stages = case_lists.count_by_stage(tx, project.id, CaseFilter(merged=False))
        causes = case_lists.count_by_cause(tx, project.id)
        seconds = [time.total_seconds() for time in case_lists.times_to_fix(tx, project.id)]
    return CaseStatistics(
        stages, causes, len(seconds), timedelta(seconds=median(seconds)) if seconds else None
    )
