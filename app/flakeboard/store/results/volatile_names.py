"""Gives ids to tests whose names hold a UUID, port, seed or time.

A part that is new in every run must be masked, or each run would bring new tests. One that comes back is a
constant, and from then on its test answers to no other spelling.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from sqlalchemy import Row, select, update

from flakeboard.domain.parsed_reports import Identities, Identity, Volatile
from flakeboard.store.batches import batches
from flakeboard.store.bulk import insert_rows, is_among
from flakeboard.store.database import Transaction
from flakeboard.store.results.identities import add_tests, find_tests
from flakeboard.store.results.texts import text_hash
from flakeboard.store.tables.tests import test_literals

# A name that was different at this many commits is volatile, even if one spelling recurs by chance.
_COMMITS_THAT_VARY = 3
_MOST_SPELLINGS = 100
_DATE_FORMS = ("%Y-%m-%d", "%Y%m%d", "%Y_%m_%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%b %d")


@dataclass(frozen=True)
class NameSource:
    """The upload in which some names were seen."""

    project_id: int
    at: datetime
    digest: str
    commit: str | None
    job: bytes | None  # equal for the shards of one run and variant

    def seen_in(self, identity: Identity) -> str:
        """The commit, which may be the source of a seed. For a UUID, or with none, the reports' digest."""
        return self.digest if identity.key != _keys(identity).literal else self.commit or self.digest

    def may_be_constant(self, identity: Identity) -> bool:
        """A name with today's date recurs all day, and is still no constant."""
        return _keys(identity).may_be_constant and not any(
            date in identity.names.name for date in self._dates
        )

    @cached_property
    def _dates(self) -> list[str]:
        return [format(self.at + timedelta(days=days), form) for days in (-1, 0, 1) for form in _DATE_FORMS]


def ids_of_volatile_names(
    tx: Transaction, source: NameSource, tests: Identities, places: Sequence[int], *, cached: Container[str]
) -> tuple[dict[str, int], set[str]]:
    """Ids by key, and the keys whose id can never change. A `cached` name proves nothing by coming back."""
    ids, settled = _by_first_spelling(tx, source, map(tests.__getitem__, places), cached)

    def without_ids() -> Iterator[Identity]:
        """Made as they are needed, since there may be a million."""
        return (tests[place] for place in places if tests.keys[place] not in ids)

    # Release 0.1.0 stored such a name as it is, unless it held a UUID.
    stored_plain = find_tests(tx, source.project_id, [each.key for each in without_ids() if _is_plain(each)])
    ids |= stored_plain
    ids |= _by_pattern(tx, source, without_ids, set(ids.values()), cached)
    for batch in batches(ids.values()):
        _update(tx, batch, last_job=source.job)
    for new in batches(without_ids()):
        ids |= _add(tx, source, new)
    return ids, settled | stored_plain.keys()


def _is_plain(identity: Identity) -> bool:
    """Whether it holds no UUID, so that its key is its spelling."""
    return identity.key == _keys(identity).literal


def _keys(identity: Identity) -> Volatile:
    return identity.volatile or Volatile(identity.key, identity.key)


def _short(text: str) -> str:
    return text_hash(text)[:5].hex()


def _varies(row: Row[Any]) -> bool:
    return len(set((row.other_spellings or {}).values())) >= _COMMITS_THAT_VARY


def _update(tx: Transaction, test_ids: Sequence[int], **values: object) -> None:
    if test_ids:
        tx.execute(
            update(test_literals).where(is_among(tx, test_literals.c.test_id, test_ids)).values(values)
        )


def _by_first_spelling(
    tx: Transaction, source: NameSource, identities: Iterable[Identity], cached: Container[str]
) -> tuple[dict[str, int], set[str]]:
    """Also gives the keys of the plain ones that were already known to be constants."""
    ids, constants = {}, set()
    query = select(test_literals).where(test_literals.c.project_id == source.project_id)
    for batch in batches(identities):
        by_hash = {text_hash(_keys(each).literal): each for each in batch}
        recurring = []
        for row in tx.execute(query.where(is_among(tx, test_literals.c.literal_hash, list(by_hash)))).all():
            identity = by_hash[row.literal_hash]
            ids[identity.key] = row.test_id
            is_back = row.first_digest != source.seen_in(identity) and identity.key not in cached
            if row.recurs and _is_plain(identity):
                constants.add(identity.key)
            if is_back and not (row.recurs or _varies(row)) and source.may_be_constant(identity):
                recurring.append(row.test_id)
        _update(tx, recurring, recurs=True)
    return ids, constants


def _by_pattern(
    tx: Transaction,
    source: NameSource,
    identities: Callable[[], Iterable[Identity]],
    taken: set[int],
    cached: Container[str],
) -> dict[str, int]:
    """Gives each new spelling, in order, a test of its pattern that is no constant and is not in this job."""
    free: dict[bytes, deque[Row[Any]]] = defaultdict(deque)
    earlier: dict[str, str] = {}  # spellings that were taken for another test's, and where they were seen
    query = select(test_literals).where(test_literals.c.project_id == source.project_id).order_by("test_id")
    found: set[bytes] = set()
    for batch in batches(one for each in identities() for one in _pattern_hashes(each)):
        for row in tx.execute(
            query.where(is_among(tx, test_literals.c.pattern_hash, list(set(batch) - found)))
        ):
            found.add(row.pattern_hash)
            if not _varies(row):
                earlier |= row.other_spellings or {}
            if not (row.recurs or row.test_id in taken or (source.job and row.last_job == source.job)):
                free[row.pattern_hash].append(row)
    ids = {}
    for identity in identities() if free else ():
        spelling, here = _short(_keys(identity).literal), _short(source.seen_in(identity))
        is_back = earlier.get(spelling, here) != here and identity.key not in cached
        waiting = next(filter(None, map(free.get, _pattern_hashes(identity))), None)
        if waiting and not (is_back and source.may_be_constant(identity)):
            row = waiting.popleft()
            ids[identity.key], others = row.test_id, row.other_spellings or {}
            if not _varies(row) and len(others) < _MOST_SPELLINGS:
                _update(tx, [row.test_id], other_spellings={spelling: here} | others)
    return ids


def _pattern_hashes(identity: Identity) -> tuple[bytes, bytes]:
    """For a name with a UUID that release 0.1.0 stored, the key is the pattern."""
    return text_hash(identity.key), text_hash(_keys(identity).pattern)


def _add(tx: Transaction, source: NameSource, identities: Sequence[Identity]) -> dict[str, int]:
    names = {_keys(each).literal: each.names for each in identities}
    added = add_tests(tx, source.project_id, names, source.at)
    rows = (
        {
            "test_id": added[_keys(each).literal],
            "project_id": source.project_id,
            "literal_hash": text_hash(_keys(each).literal),
            "pattern_hash": text_hash(_keys(each).pattern),
            "first_digest": source.seen_in(each),
            "recurs": False,
            "last_job": source.job,
        }
        for each in identities
    )
    insert_rows(tx, test_literals, rows)
    return {each.key: added[_keys(each).literal] for each in identities}
