"""Gives each test of a reading its id, and adds the tests that are new."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, select, update

from flakeboard.domain.findings import Verdict
from flakeboard.domain.names import TestName
from flakeboard.domain.reading import Identity, Volatile
from flakeboard.store.batches import batches
from flakeboard.store.bulk import insert_rows
from flakeboard.store.database import Transaction
from flakeboard.store.tables.tests import test_literals, tests
from flakeboard.store.texts import text_hash

# A test that has come under this many other spellings varies, even if its first comes again by chance.
_SPELLINGS_THAT_VARY = 3


@dataclass(frozen=True, slots=True)
class Occasion:
    """The upload in which some names were seen."""

    project_id: int
    at: datetime
    digest: str
    commit: str | None
    job: bytes | None  # equal for the shards of one run and variant

    def label(self, identity: Identity) -> str:
        """A name that comes back under the same label proves nothing: a seed may be made of the commit."""
        return self.digest if identity.key != _keys(identity).literal else self.commit or self.digest


def ids_of_volatile_names(
    tx: Transaction, occasion: Occasion, identities: Sequence[Identity], *, cached: Container[str]
) -> tuple[dict[str, int], set[str]]:
    """Ids, by key, for names that hold a UUID, port, seed or time. Also the keys whose id is settled.

    A part that is new in every run must be masked, or each run would bring new tests. One that comes back
    is a constant, and from then on its test answers to no other.
    """
    ids, settled = _recall_literals(tx, occasion, identities, cached)
    plain = {each.key for each in identities if each.key == _keys(each).literal}
    # Release 0.1.0 stored such a name as it is, unless it held a UUID.
    stored_plain = find_tests(tx, occasion.project_id, [key for key in plain if key not in ids])
    ids |= stored_plain
    respelled = _respelled(
        tx, occasion, [each for each in identities if each.key not in ids], set(ids.values())
    )
    ids |= respelled
    for batch in batches(ids.values()):
        tx.execute(
            update(test_literals).where(test_literals.c.test_id.in_(batch)).values(last_job=occasion.job)
        )
    for batch in batches(respelled.values()):
        counted = {"other_spellings": test_literals.c.other_spellings + 1}
        tx.execute(update(test_literals).where(test_literals.c.test_id.in_(batch)).values(counted))
    ids |= _add_volatile(tx, occasion, [each for each in identities if each.key not in ids])
    return ids, (settled & plain) | stored_plain.keys()


def _keys(identity: Identity) -> Volatile:
    return identity.volatile or Volatile(identity.key, identity.key)


def _recall_literals(
    tx: Transaction, occasion: Occasion, identities: Sequence[Identity], cached: Container[str]
) -> tuple[dict[str, int], set[str]]:
    """The tests that were first spelled as now, and those of them that are known to be constants."""
    ids, constants = {}, set()
    dates = [f"{occasion.at + timedelta(days=days):%Y-%m-%d}" for days in (-1, 0, 1)]
    for batch in batches(identities):
        by_hash = {text_hash(_keys(each).literal): each for each in batch}
        these = (
            test_literals.c.project_id == occasion.project_id,
            test_literals.c.literal_hash.in_(list(by_hash)),
        )
        recurring = []
        for row in tx.execute(select(test_literals).where(*these)):
            identity = by_hash[row.literal_hash]
            ids[identity.key] = row.test_id
            if row.recurs:
                constants.add(identity.key)
            elif (
                row.first_digest != occasion.label(identity)
                and row.other_spellings < _SPELLINGS_THAT_VARY
                and identity.key not in cached
                and not any(date in identity.names.name for date in dates)  # today's comes back all day
            ):
                recurring.append(row.test_id)
        if recurring:
            tx.execute(
                update(test_literals).where(test_literals.c.test_id.in_(recurring)).values(recurs=True)
            )
    return ids, constants


def _respelled(
    tx: Transaction, occasion: Occasion, identities: Sequence[Identity], taken: set[int]
) -> dict[str, int]:
    """Gives each new spelling, in order, a test of its pattern that is no constant and is not in this job."""
    free: dict[bytes, deque[int]] = defaultdict(deque)
    # For a name with a UUID that release 0.1.0 stored, the key is the pattern.
    hashes = {each.key: (text_hash(each.key), text_hash(_keys(each).pattern)) for each in identities}
    query = select(*test_literals.c["test_id", "pattern_hash", "last_job"]).where(
        test_literals.c.project_id == occasion.project_id, ~test_literals.c.recurs
    )
    for batch in batches({one for pair in hashes.values() for one in pair}):
        for row in tx.execute(query.where(test_literals.c.pattern_hash.in_(batch)).order_by("test_id")):
            if row.test_id not in taken and not (occasion.job and row.last_job == occasion.job):
                free[row.pattern_hash].append(row.test_id)
    ids = {}
    for key, (of_key, of_pattern) in hashes.items():
        if waiting := free.get(of_key) or free.get(of_pattern):
            ids[key] = waiting.popleft()
    return ids


def _add_volatile(tx: Transaction, occasion: Occasion, identities: Sequence[Identity]) -> dict[str, int]:
    names = {_keys(each).literal: each.names for each in identities}
    added = add_tests(tx, occasion.project_id, names, occasion.at)
    rows = (
        {
            "test_id": added[_keys(each).literal],
            "project_id": occasion.project_id,
            "literal_hash": text_hash(_keys(each).literal),
            "pattern_hash": text_hash(_keys(each).pattern),
            "first_digest": occasion.label(each),
            "recurs": False,
            "last_job": occasion.job,
        }
        for each in identities
    )
    insert_rows(tx, test_literals, rows)
    return {each.key: added[_keys(each).literal] for each in identities}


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
    stored = select(tests.c.key_hash, tests.c.id).where(
        tests.c.project_id == project_id, tests.c.key_hash.in_(bindparam("hashes"))
    )
    for batch in batches(keys):
        by_hash = {text_hash(key): key for key in batch}
        for key_hash, test_id in tx.execute(stored, {"hashes": list(by_hash)}).all():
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
