"""Stores each distinct text of a project once: what failures said, ancestors, signatures, observations."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import Table, select

from flakeboard.domain.failures.signatures import MASKING_VERSION
from flakeboard.store.batches import batches
from flakeboard.store.bulk import insert_rows, is_among
from flakeboard.store.database import Transaction
from flakeboard.store.tables.failures import observations, signatures, texts


def text_hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def intern_texts(tx: Transaction, project_id: int, values: Iterable[str]) -> dict[str, int]:
    return _intern(tx, texts, project_id, values)


def intern_signatures(tx: Transaction, project_id: int, values: Iterable[str]) -> dict[str, int]:
    return _intern(tx, signatures, project_id, values, masking_version=MASKING_VERSION)


def intern_observations(tx: Transaction, project_id: int, values: Iterable[str]) -> dict[str, int]:
    return _intern(tx, observations, project_id, values)


def texts_by_id(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    return _look_up(tx, texts, ids)


def signature_texts(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    return _look_up(tx, signatures, ids)


def observation_texts(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    return _look_up(tx, observations, ids)


def _intern(
    tx: Transaction, table: Table, project_id: int, values: Iterable[str], **more: int
) -> dict[str, int]:
    ids: dict[str, int] = {}
    for batch in batches(dict.fromkeys(values)):
        missing = {text_hash(text): text for text in batch}
        stored = select(table.c.hash, table.c.id).where(table.c.project_id == project_id)
        for digest, text_id in tx.execute(stored.where(is_among(tx, table.c.hash, list(missing)))):
            ids[missing.pop(digest)] = text_id
        rows = ({"project_id": project_id, "hash": h, "text": t, **more} for h, t in missing.items())
        for digest, text_id in insert_rows(tx, table, rows, table.c.hash, table.c.id):
            ids[missing[digest]] = text_id
    return ids


def _look_up(tx: Transaction, table: Table, ids: Iterable[int]) -> dict[int, str]:
    query = select(table.c.id, table.c.text)
    return {
        row.id: row.text for batch in batches(ids) for row in tx.execute(query.where(table.c.id.in_(batch)))
    }
