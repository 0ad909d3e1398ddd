"""Looking up cases."""

from dataclasses import dataclass, replace
from datetime import timedelta
from statistics import median

from flakeboard.domain.cases.case import Case, Event, Stage
from flakeboard.domain.findings import Cause
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.store import case_lists, cases
from flakeboard.store.case_lists import CaseFilter, CaseOrder


@dataclass(frozen=True, slots=True)
class Column:
    stage: Stage
    cases: list[Case]  # the first few
    total: int


@dataclass(frozen=True, slots=True)
class Board:
    columns: list[Column]
    folded: int  # cases that match the filter and are folded away
    assignees: list[str]  # of the whole project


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


def count_cases(backend: Backend, project: Project, wanted: CaseFilter) -> dict[Stage, int]:
    with backend.database.read() as tx:
        return case_lists.count_by_stage(tx, project.id, wanted)


def column_order(stage: Stage) -> CaseOrder:
    return CaseOrder.CLOSED if stage is Stage.CLOSED else CaseOrder.IMPACT


def board(backend: Backend, project: Project, wanted: CaseFilter, per_column: int) -> Board:
    """Every stage's column, from one snapshot and a fixed number of queries."""
    with backend.database.read() as tx:
        totals = case_lists.count_by_stage(tx, project.id, wanted)
        columns = []
        for stage, total in totals.items():
            here = replace(wanted, stages=(stage,))
            first = case_lists.list_cases(
                tx, project.id, here, column_order(stage), per_column if total else 0
            )
            columns.append(Column(stage, first, total))
        folded = case_lists.count_by_stage(tx, project.id, replace(wanted, folded=True))
        return Board(columns, sum(folded.values()), case_lists.assignees(tx, project.id))


def case_statistics(backend: Backend, project: Project) -> CaseStatistics:
    with backend.database.read() as tx:
        stages = case_lists.count_by_stage(tx, project.id, CaseFilter(merged=False))
        causes = case_lists.count_by_cause(tx, project.id)
        seconds = [time.total_seconds() for time in case_lists.times_to_fix(tx, project.id)]
    return CaseStatistics(
        stages, causes, len(seconds), timedelta(seconds=median(seconds)) if seconds else None
    )
