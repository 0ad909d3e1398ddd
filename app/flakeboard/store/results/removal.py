"""Deletes runs and projects, and what only they used."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Table, delete, exists, func, select

from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results.failures import PARTS
from flakeboard.store.tables import whole_schema
from flakeboard.store.tables.analyses import assessments, findings
from flakeboard.store.tables.cases import case_tests
from flakeboard.store.tables.failures import failures, observations, signatures, texts
from flakeboard.store.tables.projects import projects, test_owners
from flakeboard.store.tables.tests import test_literals, tests
from flakeboard.store.tables.uploads import runs, uploads

# Rows that only describe a test. A row of any other table is somebody's work, and keeps its test.
_GO_WITH_THEIR_TEST = (assessments, findings, test_literals, test_owners)


def expired_runs(
    tx: Transaction, project_id: int, began_before: datetime, arrived_before: datetime
) -> list[int]:
    recent = exists().where(uploads.c.run_id == runs.c.id, uploads.c.received_at >= arrived_before)
    query = select(runs.c.id).where(runs.c.project_id == project_id, runs.c.at < began_before, ~recent)
    return list(tx.scalars(query.order_by(runs.c.id)))


def latest_failures_of_cases(tx: Transaction, project_id: int) -> set[int]:
    """For each test in a case and each way in which it failed, the last upload that shows it."""
    in_a_case = select(case_tests.c.test_id).where(case_tests.c.project_id == project_id)
    query = select(func.max(failures.c.upload_id)).where(failures.c.test_id.in_(in_a_case))
    return set(tx.scalars(query.group_by(failures.c.test_id, failures.c.signature_id)))


def upload_ids_after(tx: Transaction, project_id: int, upload_id: int) -> list[int]:
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, uploads.c.id > upload_id)
    return list(tx.scalars(query.order_by(uploads.c.id)))


def delete_runs(tx: Transaction, project_id: int, run_ids: Iterable[int]) -> None:
    for batch in batches(run_ids):
        tx.execute(delete(runs).where(runs.c.project_id == project_id, runs.c.id.in_(batch)))


def delete_unused_tests(tx: Transaction, project_id: int, in_packs: Collection[int]) -> int:
    unreferenced = [
        ~exists().where(table.alias().c[key.parent.name] == tests.c.id)
        for table in whole_schema().tables.values()
        for key in table.foreign_keys
        if key.references(tests) and table not in _GO_WITH_THEIR_TEST
    ]
    query = select(tests.c.id).where(tests.c.project_id == project_id, *unreferenced)
    return _delete_except(tx, tests, tx.scalars(query).all(), in_packs)


def delete_unused_texts(tx: Transaction, project_id: int, *, kept_signatures: Collection[int]) -> None:
    parts = (failures.c[f"{part}_id"] for part in PARTS)
    unused = (~exists().where(part == texts.c.id) for part in (*parts, uploads.c.ancestors_id))
    tx.execute(delete(texts).where(texts.c.project_id == project_id, *unused))

    unseen = ~exists().where(failures.c.signature_id == signatures.c.id)
    query = select(signatures.c.id).where(signatures.c.project_id == project_id, unseen)
    _delete_except(tx, signatures, tx.scalars(query).all(), kept_signatures)


def delete_unused_observations(tx: Transaction, project_id: int, in_packs: Collection[int]) -> None:
    query = select(observations.c.id).where(observations.c.project_id == project_id)
    _delete_except(tx, observations, tx.scalars(query).all(), in_packs)


def delete_project(tx: Transaction, project_id: int) -> None:
    # Runs first: their uploads and failures refer to texts, which Postgres checks in mid-cascade.
    tx.execute(delete(runs).where(runs.c.project_id == project_id))
    tx.execute(delete(projects).where(projects.c.id == project_id))


def _delete_except(tx: Transaction, table: Table, ids: Iterable[int], kept: Collection[int]) -> int:
    doomed = [row_id for row_id in ids if row_id not in kept]
    for batch in batches(doomed):
        tx.execute(delete(table).where(table.c.id.in_(batch)))
    return len(doomed)
