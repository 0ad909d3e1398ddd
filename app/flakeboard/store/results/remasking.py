"""Finds the failures whose signature an earlier masking made, and rewrites them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace

import numpy as np
from sqlalchemy import bindparam, select, update

from flakeboard.domain.failures.signatures import MASKING_VERSION
from flakeboard.domain.parsed_reports import Failure
from flakeboard.domain.quarantine.record import Signature
from flakeboard.domain.records import FailedAttempt
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results.failures import PARTS
from flakeboard.store.results.packing import pack_attempts
from flakeboard.store.results.texts import intern_texts, signature_texts, texts_by_id
from flakeboard.store.results.uploads import load_attempts
from flakeboard.store.tables.cases import quarantine_rulings as rulings
from flakeboard.store.tables.failures import failures, signatures
from flakeboard.store.tables.uploads import packs

_UPLOADS_AT_ONCE = 100
_OUTDATED = signatures.c.masking_version < MASKING_VERSION
_PART_IDS = [f"{part}_id" for part in PARTS]


def outdated_projects(tx: Transaction) -> list[int]:
    query = select(signatures.c.project_id).where(_OUTDATED).distinct()
    return list(tx.scalars(query.order_by(signatures.c.project_id)))


def outdated_failures(tx: Transaction, project_id: int) -> Iterator[list[FailedAttempt]]:
    """All those of each upload that has any, in batches, oldest first."""
    outdated = select(failures.c.upload_id).join(signatures).where(_OUTDATED)
    upload_ids = outdated.where(signatures.c.project_id == project_id).distinct()
    for some in batches(sorted(tx.scalars(upload_ids)), _UPLOADS_AT_ONCE):
        query = select(failures).where(failures.c.upload_id.in_(some))
        for rows in batches(tx.execute(query.order_by(*failures.primary_key)).mappings().all()):
            said = texts_by_id(tx, {row[part] for row in rows for part in _PART_IDS} - {None})
            old = signature_texts(tx, {row["signature_id"] for row in rows})
            yield [
                FailedAttempt(
                    row["upload_id"],
                    row["position"],
                    row["test_id"],
                    row["retry"],
                    row["signature_id"],
                    old[row["signature_id"]],
                    Failure(*(said.get(row[part], "") for part in _PART_IDS)),
                )
                for row in rows
            ]


def rewrite_failures(tx: Transaction, project_id: int, changed: Sequence[FailedAttempt]) -> None:
    """Their texts, and their signatures both in their rows and in their uploads' packs."""
    if not changed:
        return
    said = {failure: astuple(failure) for failure in {each.failure for each in changed}}
    text_ids = intern_texts(tx, project_id, (text for parts in said.values() for text in parts if text))
    rows = [
        {"upload": each.upload, "place": each.position, "signature_id": each.signature}
        | dict(zip(_PART_IDS, map(text_ids.get, said[each.failure]), strict=True))
        for each in changed
    ]
    own = (failures.c.upload_id == bindparam("upload")) & (failures.c.position == bindparam("place"))
    tx.execute(update(failures).where(own), rows)

    by_upload: dict[int, dict[int, int]] = defaultdict(dict)
    for each in changed:
        by_upload[each.upload][each.position] = each.signature
    for upload_id, attempts in load_attempts(tx, by_upload):
        column = np.array(attempts.signature)
        column[list(by_upload[upload_id])] = list(by_upload[upload_id].values())
        data = pack_attempts(replace(attempts, signature=column))
        tx.execute(update(packs).where(packs.c.upload_id == upload_id).values(data=data))


def rewrite_rulings(
    tx: Transaction, quarantine_id: int, changes: Iterable[tuple[int, int, Signature]]
) -> None:
    """Each change is an upload, the id of a signature in it, and the signature that takes its place."""
    new = {(upload, old): signature for upload, old, signature in changes}
    own = rulings.c.quarantine_id == quarantine_id
    for row in tx.execute(select(rulings).where(own)).all():
        if signature := new.get((row.upload_id, row.signature_id)):
            this = own & (rulings.c.upload_id == row.upload_id) & (rulings.c.excused == row.excused)
            tx.execute(
                update(rulings).where(this).values(signature_id=signature.id, signature=signature.text)
            )


def mark_remasked(tx: Transaction, project_id: int) -> None:
    own = update(signatures).where(signatures.c.project_id == project_id, _OUTDATED)
    tx.execute(own.values(masking_version=MASKING_VERSION))
