"""Recognises suites that an earlier upload already held, and loads the tests that were cached."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select

from flakeboard.domain.parsed_reports import DIGEST_BYTES, ParsedReports, ReadSuite
from flakeboard.domain.renames.joins import Joins
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results.packing import unpack_ids
from flakeboard.store.tables.uploads import packs, report_digests

_CONTENT_BYTES = 16


def add_digests(tx: Transaction, project_id: int, upload_id: int, parsed: ParsedReports) -> None:
    stamps = [suite.stamp for suite in parsed.suites if suite.stamp]
    row = {
        "upload_id": upload_id,
        "project_id": project_id,
        "content": _content(parsed),
        "first_stamp": min(stamps, default=None),
        "last_stamp": max(stamps, default=None),
        "suites": b"".join(suite.digest for suite in parsed.suites if suite.digest),
    }
    tx.execute(insert(report_digests), row)


def seen_suites(tx: Transaction, project_id: int, suites: Sequence[ReadSuite]) -> dict[bytes, int]:
    """The digests of those that are already stored, each with the upload that holds its results."""
    stamps = sorted({suite.stamp for suite in suites if suite.stamp})
    if not stamps:
        return {}
    spans = select(*report_digests.c["upload_id", "first_stamp", "last_stamp"]).where(
        report_digests.c.project_id == project_id, report_digests.c.last_stamp >= stamps[0]
    )
    candidates = [
        upload_id
        for upload_id, first, last in tx.execute(spans)
        if (next_up := bisect_left(stamps, first)) < len(stamps) and stamps[next_up] <= last
    ]
    wanted, seen = {suite.digest for suite in suites if suite.digest}, {}
    for batch in batches(candidates):
        query = select(*report_digests.c["upload_id", "suites"]).where(report_digests.c.upload_id.in_(batch))
        for upload_id, packed in tx.execute(query):
            held = (packed[start : start + DIGEST_BYTES] for start in range(0, len(packed), DIGEST_BYTES))
            seen.update(dict.fromkeys(wanted.intersection(held), upload_id))
    return seen


def first_with_content(tx: Transaction, project_id: int, parsed: ParsedReports) -> int | None:
    """The first upload of the very same files."""
    same = report_digests.c.project_id == project_id, report_digests.c.content == _content(parsed)
    query = select(report_digests.c.upload_id).where(*same).order_by(report_digests.c.upload_id).limit(1)
    return tx.scalars(query).first()


def _content(parsed: ParsedReports) -> bytes:
    return bytes.fromhex(parsed.digest)[:_CONTENT_BYTES]


def load_cached(tx: Transaction, upload_ids: Iterable[int], joins: Joins) -> dict[int, NDArray[np.int32]]:
    """The cached tests of those uploads that have any. Equal lists are shared, so none may be changed."""

    @cache
    def unpack(data: bytes) -> NDArray[np.int32]:
        return joins.survivors(unpack_ids(data))

    query = select(packs.c.upload_id, packs.c.cached).where(packs.c.cached.is_not(None))
    rows = (
        row for batch in batches(upload_ids) for row in tx.execute(query.where(packs.c.upload_id.in_(batch)))
    )
    return {upload_id: unpack(data) for upload_id, data in rows}
