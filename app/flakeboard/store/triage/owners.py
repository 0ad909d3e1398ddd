"""Saves and reads CODEOWNERS and the owners of tests."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select, update

from flakeboard.domain.owners.copies import CodeownersCopy, Revision
from flakeboard.domain.owners.ownership import NOBODY, owner_name
from flakeboard.store.batches import batches
from flakeboard.store.bulk import is_among
from flakeboard.store.database import Transaction
from flakeboard.store.documents import CODEOWNERS, CODEOWNERS_REVISION
from flakeboard.store.results.texts import text_hash
from flakeboard.store.tables.cases import case_tests, cases
from flakeboard.store.tables.projects import codeowners, test_owners
from flakeboard.store.tables.tests import tests


@dataclass(frozen=True, slots=True)
class Backlog:
    """Tests that a copy has not been applied to."""

    copy: CodeownersCopy
    hash: bytes
    tests: list[int]


def find_revision(tx: Transaction, project_id: int) -> Revision | None:
    stored = tx.scalar(select(codeowners.c.revision).where(codeowners.c.project_id == project_id))
    return CODEOWNERS_REVISION.load(stored) if stored else None


def save_copy(tx: Transaction, project_id: int, revision: Revision, copy: CodeownersCopy) -> bool:
    """Returns whether it says anything new."""
    body = CODEOWNERS.dump(copy)
    own = codeowners.c.project_id == project_id
    marked = {"revision": CODEOWNERS_REVISION.dump(revision), "hash": text_hash(body)}
    if tx.execute(update(codeowners).where(own, codeowners.c.hash == marked["hash"]).values(marked)).rowcount:
        return False
    tx.execute(delete(codeowners).where(own))
    tx.execute(insert(codeowners).values(project_id=project_id, applied_through=0, body=body, **marked))
    return True


def find_backlog(tx: Transaction, project_id: int) -> Backlog | None:
    own = codeowners.c.project_id == project_id
    applied = tx.scalar(select(codeowners.c.applied_through).where(own))
    if applied is None:
        return None
    waiting = list(
        tx.scalars(select(tests.c.id).where(tests.c.project_id == project_id, tests.c.id > applied))
    )
    if not waiting:
        return None
    row = tx.execute(select(codeowners.c.body, codeowners.c.hash).where(own)).one()
    return Backlog(CODEOWNERS.load(row.body), row.hash, waiting)


def save_owners(
    tx: Transaction, project_id: int, backlog: Backlog, changed: Mapping[int, tuple[str, ...]]
) -> None:
    """Does nothing if another copy has arrived since the backlog was read."""
    current = update(codeowners).where(
        codeowners.c.project_id == project_id, codeowners.c.hash == backlog.hash
    )
    if not tx.execute(current.values(applied_through=max(backlog.tests))).rowcount:
        return
    for batch in batches(changed):
        tx.execute(delete(test_owners).where(test_owners.c.test_id.in_(batch)))
        kept = tx.scalars(select(tests.c.id).where(tests.c.id.in_(batch)))
        if rows := [{"test_id": test, "owner": owner} for test in kept for owner in changed[test]]:
            tx.execute(insert(test_owners).values(project_id=project_id), rows)


def owners_by_test(tx: Transaction, test_ids: Iterable[int]) -> dict[int, tuple[str, ...]]:
    """Tests with none are left out."""
    found = defaultdict(list)
    for batch in batches(test_ids):
        for row in tx.execute(select(test_owners).where(is_among(tx, test_owners.c.test_id, batch))):
            found[row.test_id].append(row.owner)
    return {test: tuple(sorted(owners)) for test, owners in found.items()}


def all_owners(tx: Transaction, project_id: int) -> list[str]:
    return sorted(
        tx.scalars(select(test_owners.c.owner).where(test_owners.c.project_id == project_id).distinct())
    )


def test_is_owned_by(project_id: int, owner: str) -> ColumnElement[bool]:
    owned = select(test_owners.c.test_id).where(test_owners.c.test_id == tests.c.id)
    return ~owned.exists() if owner == NOBODY else owned.where(*_rows_of(project_id, owner)).exists()


def case_is_owned_by(project_id: int, owner: str) -> ColumnElement[bool]:
    owned = select(case_tests.c.case_id).join(test_owners, test_owners.c.test_id == case_tests.c.test_id)
    owned = owned.where(case_tests.c.project_id == project_id)
    return (
        cases.c.id.not_in(owned)
        if owner == NOBODY
        else cases.c.id.in_(owned.where(*_rows_of(project_id, owner)))
    )


def _rows_of(project_id: int, owner: str) -> tuple[ColumnElement[Any], ...]:
    return test_owners.c.project_id == project_id, test_owners.c.owner == owner_name(owner)
