"""Gives each parsed test its id, and adds the tests that are new."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from sqlalchemy import bindparam, select, update

from flakeboard.domain.findings import Verdict
from flakeboard.domain.names import TestName
from flakeboard.store.batches import batches
from flakeboard.store.bulk import insert_rows, is_among
from flakeboard.store.database import Transaction
from flakeboard.store.results.texts import text_hash
from flakeboard.store.tables.tests import tests


def adopt_tests(
    tx: Transaction,
    project_id: int,
    names: Mapping[str, TestName],
    names_now: Callable[[TestName], TestName | None],
) -> dict[str, int]:
    """Gives new keys to tests that an earlier release stored under other names. The newest such is taken."""
    keys = {name: key for key, name in names.items()}
    columns = tests.c["id", "suite", "classname", "name", "file", "stand_in", "occurrence"]
    query = select(*columns).where(tests.c.project_id == project_id, tests.c.name.in_(bindparam("names")))
    ids = {}
    for batch in batches({name.name for name in keys}):
        for test_id, *stored in tx.execute(query.order_by(tests.c.id), {"names": batch}):
            if (now := names_now(TestName(*stored))) in keys:
                ids[keys[now]] = test_id
    for key, test_id in ids.items():
        renamed = {"key_hash": text_hash(key), "suite": names[key].suite, "classname": names[key].classname}
        tx.execute(update(tests).where(tests.c.id == test_id), renamed)
    return ids


def find_tests(tx: Transaction, project_id: int, keys: Sequence[str]) -> dict[str, int]:
    ids = {}
    stored = select(tests.c.key_hash, tests.c.id).where(tests.c.project_id == project_id)
    for batch in batches(keys):
        by_hash = {text_hash(key): key for key in batch}
        for key_hash, test_id in tx.execute(
            stored.where(is_among(tx, tests.c.key_hash, list(by_hash)))
        ).all():
            ids[by_hash[key_hash]] = test_id
    return ids


def add_tests(
    tx: Transaction, project_id: int, names: Mapping[str, TestName], at: datetime
) -> dict[str, int]:
    keys = {text_hash(key): key for key in names}
    rows = (_row(project_id, key_hash, names[key], at) for key_hash, key in keys.items())
    added = insert_rows(tx, tests, rows, tests.c.key_hash, tests.c.id)
    return {keys[key_hash]: test_id for key_hash, test_id in added}


def _row(project_id: int, key_hash: bytes, name: TestName, at: datetime) -> dict[str, object]:
    return {
        "project_id": project_id,
        "key_hash": key_hash,
        "suite": name.suite,
        "classname": name.classname,
        "name": name.name,
        "file": name.file,
        "stand_in": name.stand_in,
        "occurrence": name.occurrence,
        "first_seen_at": at,
        "verdict": Verdict.UNKNOWN.value,
    }
