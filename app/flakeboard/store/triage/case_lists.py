"""Lists and counts of cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, and_, case, func, select

from flakeboard.domain.cases.case import Case, Resolution, Stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.findings import Cause, ClueKind
from flakeboard.store.database import Transaction
from flakeboard.store.documents import CASE
from flakeboard.store.search import case_matches, same_text
from flakeboard.store.tables.cases import case_events, case_tests, cases
from flakeboard.store.triage.owners import case_is_owned_by

OPEN_STAGES = tuple(stage for stage in Stage if stage is not Stage.CLOSED)

_Name = TypeVar("_Name")


class CaseOrder(StrEnum):
    ID = "id"
    IMPACT = "impact"
    NEWEST = "newest"
    UPDATED = "updated"  # the latest event first
    CLOSED = "closed"  # the latest closed first, then open cases


@dataclass(frozen=True, slots=True)
class CaseFilter:
    """Empty and None match every case."""

    stages: tuple[Stage, ...] = ()
    resolutions: tuple[Resolution, ...] = ()
    kinds: tuple[FindingKind, ...] = ()
    cause: Cause | None = None
    clue: ClueKind | None = None
    assignee: str | None = None
    assigned: bool | None = None
    waiting: bool | None = None  # on a decision
    folded: bool | None = None
    broken: bool | None = None
    merged: bool | None = None  # into another case
    test: int | None = None
    search: str = ""
    owner: str = ""  # of any of its tests


_SORT_KEYS: dict[CaseOrder, Sequence[ColumnElement[Any]]] = {
    CaseOrder.ID: (),
    CaseOrder.IMPACT: (cases.c.impact.desc(),),
    CaseOrder.NEWEST: (cases.c.id.desc(),),
    CaseOrder.UPDATED: (cases.c.updated_at.desc(),),
    CaseOrder.CLOSED: (cases.c.closed_at.desc().nulls_last(),),
}
_ASSIGNED = cases.c.assignee.is_not(None)
_MERGED = cases.c.resolution.is_not_distinct_from(Resolution.DUPLICATE.value)
_BOARD_ORDER = (
    case((cases.c.stage == Stage.CLOSED.value, cases.c.closed_at)).desc().nulls_last(),
    cases.c.impact.desc(),
    cases.c.id,
)
_PLACE_IN_STAGE = func.row_number().over(partition_by=cases.c.stage, order_by=_BOARD_ORDER)


def list_cases(
    tx: Transaction, project_id: int, wanted: CaseFilter, order: CaseOrder, limit: int, offset: int = 0
) -> list[Case]:
    query = select(cases.c.body).where(*_conditions(project_id, wanted))
    bodies = tx.scalars(query.order_by(*_SORT_KEYS[order], cases.c.id).limit(limit).offset(offset))
    return [CASE.load(body) for body in bodies]


def first_of_each_stage(
    tx: Transaction, project_id: int, wanted: CaseFilter, lengths: Mapping[Stage, int]
) -> list[Case]:
    """Within a stage the most impact first, but of closed cases the latest closed."""
    ranked = select(cases.c.id, cases.c.stage, _PLACE_IN_STAGE.label("place"))
    rows = ranked.where(*_conditions(project_id, wanted)).subquery()
    length = case({stage.value: length for stage, length in lengths.items()}, value=rows.c.stage)
    query = select(cases.c.body).join(rows, rows.c.id == cases.c.id)
    query = query.where(cases.c.project_id == project_id, rows.c.place <= length).order_by(rows.c.place)
    return [CASE.load(body) for body in tx.scalars(query)]


def open_then_closed(
    tx: Transaction, project_id: int, wanted: CaseFilter, limit: int, offset: int
) -> list[Case]:
    """The most impact first, and after all open cases the latest closed."""
    query = select(cases.c.body).where(*_conditions(project_id, wanted))
    query = query.order_by(cases.c.stage == Stage.CLOSED.value, *_BOARD_ORDER)
    return [CASE.load(body) for body in tx.scalars(query.limit(limit).offset(offset))]


def count_each_by_stage(
    tx: Transaction, project_id: int, filters: Mapping[_Name, CaseFilter]
) -> dict[_Name, dict[Stage, int]]:
    counts = [func.count(case((and_(*_conditions(project_id, each)), 1))) for each in filters.values()]
    query = select(cases.c.stage, *counts).where(cases.c.project_id == project_id).group_by(cases.c.stage)
    counted = {name: dict.fromkeys(Stage, 0) for name in filters}
    for stage, *numbers in tx.execute(query):
        for name, number in zip(filters, numbers, strict=True):
            counted[name][Stage(stage)] = number
    return counted


def count_by_stage(tx: Transaction, project_id: int, wanted: CaseFilter) -> dict[Stage, int]:
    return count_each_by_stage(tx, project_id, {wanted: wanted})[wanted]


def count_by_cause(tx: Transaction, project_id: int) -> dict[Cause, int]:
    """The commonest first."""
    query = select(cases.c.cause, func.count()).where(*_conditions(project_id, CaseFilter(merged=False)))
    query = query.where(cases.c.cause.is_not(None)).group_by(cases.c.cause)
    return {
        Cause(cause): count for cause, count in tx.execute(query.order_by(func.count().desc(), cases.c.cause))
    }


def times_to_fix(tx: Transaction, project_id: int) -> list[timedelta]:
    """From opening to closing, for each case that stands closed as fixed."""
    fixed = _conditions(project_id, CaseFilter(resolutions=(Resolution.FIXED,)))
    return [
        closed - opened
        for opened, closed in tx.execute(select(cases.c.opened_at, cases.c.closed_at).where(*fixed))
    ]


def count_events(tx: Transaction, project_id: int) -> int:
    return tx.scalar(select(func.count()).where(case_events.c.project_id == project_id)) or 0


def assignee_as_known(tx: Transaction, project_id: int, name: str, other_than: Iterable[int]) -> str:
    """In the letter case that it has on the project's other cases."""
    query = select(func.min(cases.c.assignee)).where(*_conditions(project_id, CaseFilter(assignee=name)))
    return tx.scalar(query.where(cases.c.id.not_in(other_than))) or name


def assignees(tx: Transaction, project_id: int) -> list[str]:
    """One spelling of each, though release 0.1.0 stored them as typed."""
    query = select(cases.c.assignee).where(*_conditions(project_id, CaseFilter(assigned=True)))
    spellings = {name.lower(): name for name in sorted(tx.scalars(query.distinct()), reverse=True)}
    return sorted(spellings.values(), key=str.casefold)


def _conditions(project_id: int, wanted: CaseFilter) -> list[ColumnElement[bool]]:
    conditions = [cases.c.project_id == project_id]
    choices = (
        (cases.c.stage, wanted.stages),
        (cases.c.resolution, wanted.resolutions),
        (cases.c.kind, wanted.kinds),
        (cases.c.cause, [wanted.cause] if wanted.cause else []),
        (cases.c.clue, [wanted.clue] if wanted.clue else []),
    )
    conditions += [column.in_([str(value) for value in values]) for column, values in choices if values]
    flags: Sequence[tuple[ColumnElement[bool], bool | None]] = (
        (_ASSIGNED, wanted.assigned),
        (cases.c.waiting, wanted.waiting),
        (cases.c.folded, wanted.folded),
        (cases.c.broken, wanted.broken),
        (_MERGED, wanted.merged),
    )
    conditions += [flag if value else ~flag for flag, value in flags if value is not None]
    if wanted.assignee:
        conditions.append(same_text(cases.c.assignee, wanted.assignee))
    if wanted.test is not None:
        own = (case_tests.c.project_id == project_id) & (case_tests.c.test_id == wanted.test)
        conditions.append(cases.c.id.in_(select(case_tests.c.case_id).where(own)))
    if wanted.owner:
        conditions.append(case_is_owned_by(project_id, wanted.owner))
    return conditions + case_matches(project_id, wanted.search)
