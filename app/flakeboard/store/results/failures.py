"""Queries about failed attempts."""

from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, func, select

from flakeboard.domain.history import Attempts
from flakeboard.domain.parsed_reports import Failure
from flakeboard.domain.records import FailedAttempt
from flakeboard.store.batches import batches
from flakeboard.store.bulk import insert_rows
from flakeboard.store.database import Transaction
from flakeboard.store.results.texts import intern_texts
from flakeboard.store.tables.failures import failures, signatures, texts

PARTS = ("type", "message", "text", "output", "passing_output")


def add_failures(
    tx: Transaction, project_id: int, upload_id: int, attempts: Attempts, said: Mapping[int, Failure]
) -> None:
    """`said` is keyed by position in `attempts`."""
    if attempts.signature is None:
        return
    for batch in batches(said.items()):
        parts = (getattr(failure, part) for _, failure in batch for part in PARTS)
        text_ids = intern_texts(tx, project_id, filter(None, parts))
        rows = [
            {
                "upload_id": upload_id,
                "position": position,
                "test_id": int(attempts.test[position]),
                "retry": int(attempts.retry[position]),
                "signature_id": int(attempts.signature[position]),
                **{f"{part}_id": text_ids.get(getattr(failure, part)) for part in PARTS},
            }
            for position, failure in batch
        ]
        insert_rows(tx, failures, rows)


def failures_of_tests(
    tx: Transaction, test_ids: Sequence[int], limit: int, offset: int = 0
) -> list[FailedAttempt]:
    """Latest arrivals first."""
    return select_failures(tx, failures.c.test_id.in_(test_ids), limit=limit, offset=offset)


def select_failures(
    tx: Transaction, *conditions: ColumnElement[bool], limit: int, offset: int = 0
) -> list[FailedAttempt]:
    said = (
        func.coalesce(
            select(texts.c.text).where(texts.c.id == failures.c[f"{part}_id"]).scalar_subquery(), ""
        )
        for part in PARTS
    )
    query = (
        select(
            *failures.c["upload_id", "position", "test_id", "retry", "signature_id"], signatures.c.text, *said
        )
        .join_from(failures, signatures)
        .where(*conditions)
        .order_by(failures.c.upload_id.desc(), failures.c.position)
    )
    return [
        FailedAttempt(upload, position, test, retry, signature, signature_text, Failure(*parts))
        for upload, position, test, retry, signature, signature_text, *parts in tx.execute(
            query.limit(limit).offset(offset)
        )
    ]
