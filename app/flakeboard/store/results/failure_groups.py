"""Failed attempts grouped by signature, in a number of queries that does not depend on the groups."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, case, func, select, tuple_

from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.findings import Verdict
from flakeboard.domain.origin import Env
from flakeboard.domain.records import FailedAttempt, Occurrence
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results.attachments import with_attachments
from flakeboard.store.results.failures import select_failures
from flakeboard.store.tables.failures import failures
from flakeboard.store.tables.tests import tests
from flakeboard.store.tables.uploads import runs, uploads

_WITH_RUNS = failures.join(uploads).join(runs)
_WITH_TESTS = _WITH_RUNS.join(tests, tests.c.id == failures.c.test_id)
_CURRENT_TEST = func.coalesce(tests.c.joined_to, tests.c.id)


@dataclass(frozen=True, slots=True)
class FailureScope:
    """Which of a project's failed attempts to look at. An empty field does not narrow."""

    project_id: int
    since: datetime | None = None
    run: int | None = None
    tests: Collection[int] = ()
    signatures: Collection[int] = ()
    without_tests: Collection[int] = ()
    without_uploads: Collection[int] = ()


@dataclass(frozen=True, slots=True)
class SignatureCount:
    signature: int
    failures: int
    in_ci: int
    tests: int
    runs: int
    last_at: datetime


def count_by_signature(
    tx: Transaction, scope: FailureScope, limit: int, offset: int = 0, preferred: Collection[int] = ()
) -> list[SignatureCount]:
    """Commonest first, counting first the failures in the `preferred` uploads."""
    query = select(
        failures.c.signature_id,
        func.count(),
        _how_many(runs.c.env == Env.CI.value),
        func.count(_CURRENT_TEST.distinct()),
        func.count(runs.c.id.distinct()),
        func.max(runs.c.at),
    )
    query = query.select_from(_WITH_TESTS).where(*_conditions(scope)).group_by(failures.c.signature_id)
    order = (
        _how_many(failures.c.upload_id.in_(preferred)).desc(),
        func.count().desc(),
        failures.c.signature_id,
    )
    return [SignatureCount(*row) for row in tx.execute(query.order_by(*order).limit(limit).offset(offset))]


def count_signatures(tx: Transaction, scope: FailureScope) -> int:
    query = select(func.count(failures.c.signature_id.distinct())).select_from(_WITH_RUNS)
    return tx.scalar(query.where(*_conditions(scope))) or 0


def count_verdicts(tx: Transaction, scope: FailureScope) -> dict[Verdict, int]:
    """How many of the tests that failed have each verdict now."""
    failed = select(_CURRENT_TEST).select_from(_WITH_TESTS).where(*_conditions(scope)).correlate(None)
    query = select(tests.c.verdict, func.count().label("tests")).where(tests.c.id.in_(failed))
    counted = {row.verdict: row.tests for row in tx.execute(query.group_by(tests.c.verdict))}
    return {verdict: counted[verdict] for verdict in Verdict if verdict in counted}


def examples(
    tx: Transaction, scope: FailureScope, preferred: Collection[int] = ()
) -> dict[int, FailedAttempt]:
    """For each of the scope's signatures its latest failure, from a `preferred` upload if there is one."""
    rank = func.row_number().over(
        partition_by=failures.c.signature_id,
        order_by=(failures.c.upload_id.in_(preferred).desc(), runs.c.at.desc(), failures.c.position),
    )
    ranked = select(failures.c.upload_id, failures.c.position, rank.label("rank")).select_from(_WITH_RUNS)
    rows = ranked.where(*_conditions(scope)).subquery()
    first = select(rows.c.upload_id, rows.c.position).where(rows.c.rank == 1)
    chosen = tuple_(failures.c.upload_id, failures.c.position).in_(first)
    found = with_attachments(tx, select_failures(tx, chosen, limit=len(scope.signatures)))
    return {each.signature: each for each in found}


def messages(tx: Transaction, wanted: Collection[Occurrence]) -> dict[Occurrence, str]:
    """What each really said. Leaves out those whose run has been deleted, or that said nothing."""
    query = select(failures.c.upload_id, failures.c.signature_id, _CURRENT_TEST, failures.c.position)
    query = query.join_from(failures, tests).order_by(failures.c.position.desc())
    found: dict[Occurrence, str] = {}
    for batch in batches(set(wanted)):
        upload_ids, signature_ids, _ = map(set, zip(*batch, strict=True))
        among = failures.c.upload_id.in_(upload_ids), failures.c.signature_id.in_(signature_ids)
        first = {
            Occurrence(upload, signature, whose): (upload, position)
            for upload, signature, test, position in tx.execute(query.where(*among))
            for whose in (test, None)
        }
        places = {each: first[each] for each in batch if each in first}
        chosen = tuple_(failures.c.upload_id, failures.c.position).in_(set(places.values()))
        said = {(f.upload, f.position): f.failure for f in select_failures(tx, chosen, limit=len(places))}
        found |= {each: text for each, place in places.items() if (text := message_of(said[place]))}
    return found


def tests_by_signature(tx: Transaction, scope: FailureScope, most: int) -> dict[int, tuple[list[int], int]]:
    """For each signature, the `most` tests that failed with it most often, and how many tests did in all."""
    signature = failures.c.signature_id
    rank = func.row_number().over(partition_by=signature, order_by=(func.count().desc(), _CURRENT_TEST))
    total = func.count().over(partition_by=signature)
    counted = select(signature, _CURRENT_TEST.label("test"), total.label("total"), rank.label("rank"))
    grouped = counted.select_from(_WITH_TESTS).where(*_conditions(scope)).group_by(signature, _CURRENT_TEST)
    rows = grouped.subquery()
    found: dict[int, tuple[list[int], int]] = {}
    for row in tx.execute(select(rows).where(rows.c.rank <= most).order_by(rows.c.rank)):
        found.setdefault(row.signature_id, ([], row.total))[0].append(row.test)
    return found


def failing_tests(tx: Transaction, upload_ids: Collection[int]) -> list[int]:
    """The tests that failed in these uploads: first those that failed in most of them."""
    query = select(_CURRENT_TEST).select_from(_WITH_TESTS).where(failures.c.upload_id.in_(upload_ids))
    how_often = func.count(failures.c.upload_id.distinct())
    return list(tx.scalars(query.group_by(_CURRENT_TEST).order_by(how_often.desc(), _CURRENT_TEST)))


def _how_many(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count(case((condition, 1)))


def _conditions(scope: FailureScope) -> list[ColumnElement[bool]]:
    conditions = [runs.c.project_id == scope.project_id]
    if scope.since:
        conditions.append(runs.c.at >= scope.since)
    if scope.run:
        conditions.append(runs.c.id == scope.run)
    if scope.tests:
        conditions.append(failures.c.test_id.in_(scope.tests))
    if scope.signatures:
        conditions.append(failures.c.signature_id.in_(scope.signatures))
    if scope.without_tests:
        conditions.append(failures.c.test_id.not_in(scope.without_tests))
    if scope.without_uploads:
        conditions.append(failures.c.upload_id.not_in(scope.without_uploads))
    return conditions
