"""Queries about tests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from sys import intern
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Row, case, func, select, union_all, update

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.findings import Verdict
from flakeboard.domain.names import TestName
from flakeboard.domain.records import Test
from flakeboard.domain.renames.joins import Joins
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.search import test_matches
from flakeboard.store.tables.analyses import assessments, findings
from flakeboard.store.tables.tests import tests
from flakeboard.store.triage.owners import test_is_owned_by

_NAMES = [tests.c[field.name] for field in fields(TestName)]
_TESTS = select(tests.c.id, tests.c.joined_to, tests.c.first_seen_at, *_NAMES)


class TestOrder(StrEnum):
    ID = "id"
    IMPACT = "impact"  # troubled verdicts first
    FLAKE_RATE = "flake_rate"
    RECENT_RATE = "recent_rate"
    NAME = "name"


@dataclass(frozen=True, slots=True)
class TestFilter:
    verdict: Verdict | None = None
    findings: tuple[str, ...] = ()  # any of these kinds
    search: str = ""  # every word must be in one of its names
    owner: str = ""


_QUIET = (Verdict.STABLE, Verdict.UNKNOWN)
_TROUBLED = [verdict.value for verdict in Verdict if verdict not in _QUIET]
_CONCERN = case({verdict.value: rank for rank, verdict in enumerate(Verdict)}, value=tests.c.verdict)
_HAS_FINDING = select(findings.c.test_id).where(findings.c.test_id == tests.c.id).exists()
_SORT_KEYS: dict[TestOrder, Sequence[ColumnElement[Any]]] = {
    TestOrder.ID: (),
    TestOrder.IMPACT: (_CONCERN, _HAS_FINDING.desc(), func.coalesce(assessments.c.impact, -1).desc()),
    TestOrder.FLAKE_RATE: (func.coalesce(assessments.c.flake_rate, -1).desc(), _CONCERN),
    TestOrder.RECENT_RATE: (func.coalesce(assessments.c.recent_rate, -1).desc(), _CONCERN),
    TestOrder.NAME: (func.lower(tests.c.name), func.lower(tests.c.classname)),
}


def get_test(tx: Transaction, project_id: int, test_id: int) -> Test:
    row = tx.execute(_TESTS.where(tests.c.project_id == project_id, tests.c.id == test_id)).first()
    if row is None:
        raise NotFoundError(f"The project has no test {test_id}. Look it up in the list of tests.")
    return _test(row)


def get_tests(tx: Transaction, test_ids: Iterable[int]) -> dict[int, Test]:
    rows = (row for batch in batches(test_ids) for row in tx.execute(_TESTS.where(tests.c.id.in_(batch))))
    return {row.id: _test(row) for row in rows}


def get_names(tx: Transaction, test_ids: Iterable[int]) -> dict[int, TestName]:
    query = select(tests.c.id, *_NAMES)
    names = {}
    for batch in batches(test_ids):
        # An analysis asks for whole stretches of ids, and a range costs far less than a list of them.
        is_stretch = batch == list(range(batch[0], batch[0] + len(batch)))
        wanted = tests.c.id.between(batch[0], batch[-1]) if is_stretch else tests.c.id.in_(batch)
        for test_id, suite, classname, *rest in tx.execute(query.where(wanted)).all():
            names[test_id] = TestName(intern(suite), intern(classname), *rest)
    return names


def list_tests(
    tx: Transaction, project_id: int, wanted: TestFilter, order: TestOrder, limit: int, offset: int = 0
) -> list[Test]:
    ranked = (
        _TESTS.outerjoin(assessments).order_by(*_SORT_KEYS[order], tests.c.id).limit(limit).offset(offset)
    )
    conditions = _conditions(project_id, wanted)
    if order is TestOrder.IMPACT and not wanted.verdict:
        # Troubled tests come first and are few. If they fill the page, no other needs a look.
        rows = tx.execute(ranked.where(*conditions, tests.c.verdict.in_(_TROUBLED))).all()
        if len(rows) == limit:
            return [_test(row) for row in rows]
    if order not in (TestOrder.ID, TestOrder.NAME) and wanted == TestFilter():
        conditions = [tests.c.joined_to.is_(None), tests.c.id.in_(_contenders(project_id, offset + limit))]
    return [_test(row) for row in tx.execute(ranked.where(*conditions))]


def _contenders(project_id: int, places: int) -> CompoundSelect[int]:
    """The tests that may be among the first by impact or by a rate, so that the rest need no sorting.

    Nearly all tests are quiet: they have no assessment, are stable or unknown, and then rank by id.
    """
    assessed = select(assessments.c.test_id).where(assessments.c.project_id == project_id).correlate(None)
    own = select(tests.c.id).where(*_conditions(project_id, TestFilter())).order_by(tests.c.id).limit(places)
    quiet = (own.where(tests.c.verdict == verdict.value) for verdict in _QUIET)
    return union_all(assessed, *(select(first.subquery()) for first in quiet))


def count_by_verdict(
    tx: Transaction, project_id: int, wanted: TestFilter, verdicts: Sequence[Verdict] = tuple(Verdict)
) -> dict[Verdict, int]:
    """Leaving out the stable ones spares a visit to nearly every test."""
    query = select(tests.c.verdict, func.count()).where(*_conditions(project_id, wanted))
    query = query.where(tests.c.verdict.in_([verdict.value for verdict in verdicts]))
    counted = {Verdict(verdict): count for verdict, count in tx.execute(query.group_by(tests.c.verdict))}
    return dict.fromkeys(verdicts, 0) | counted


def joins(tx: Transaction, project_id: int) -> Joins:
    query = select(tests.c.id, tests.c.joined_to).where(tests.c.project_id == project_id)
    return Joins({row.id: row.joined_to for row in tx.execute(query.where(tests.c.joined_to > 0))})


def set_joined_to(tx: Transaction, test_id: int, successor: int | None) -> None:
    tx.execute(update(tests).where(tests.c.id == test_id).values(joined_to=successor))


def _conditions(project_id: int, wanted: TestFilter) -> list[ColumnElement[bool]]:
    conditions = [tests.c.project_id == project_id, tests.c.joined_to.is_(None)]
    if wanted.verdict:
        conditions.append(tests.c.verdict == wanted.verdict.value)
    if wanted.findings:
        found = (findings.c.project_id == project_id) & findings.c.kind.in_(wanted.findings)
        conditions.append(tests.c.id.in_(select(findings.c.test_id).where(found)))
    if wanted.owner:
        conditions.append(test_is_owned_by(project_id, wanted.owner))
    return conditions + test_matches(project_id, wanted.search)


def _test(row: Row[*tuple[Any, ...]]) -> Test:
    return Test(row.id, TestName(*row[3:]), row.joined_to, row.first_seen_at)
