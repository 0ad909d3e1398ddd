"""Saves and reads quarantines and their rulings, and looks up the failures that they are judged by."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, false, func, insert, select, update

from flakeboard.domain.analysis.lineage import is_proposal
from flakeboard.domain.history import Upload
from flakeboard.domain.quarantine.record import Ending, Ground, Quarantine, Ruling, Signature
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.cases import quarantine_rulings as rulings
from flakeboard.store.tables.cases import quarantines
from flakeboard.store.tables.failures import failures, signatures
from flakeboard.store.tables.uploads import uploads

_SIGNATURES = select(signatures.c.id, signatures.c.text).join_from(failures, signatures).distinct()


def add_quarantine(tx: Transaction, project_id: int, new: Quarantine) -> Quarantine:
    """Returns it with its id."""
    row = insert(quarantines).values(project_id=project_id, **_row(new))
    return replace(new, id=tx.execute(row.returning(quarantines.c.id)).scalar_one())


def save_quarantine(tx: Transaction, changed: Quarantine) -> None:
    tx.execute(update(quarantines).where(quarantines.c.id == changed.id).values(_row(changed)))


def active_quarantines(tx: Transaction, project_id: int, now: datetime) -> list[Quarantine]:
    """The soonest to expire first."""
    return list_quarantines(tx, project_id, now, active=True)


def list_quarantines(
    tx: Transaction,
    project_id: int,
    now: datetime,
    *,
    active: bool,
    limit: int | None = None,
    offset: int = 0,
) -> list[Quarantine]:
    """Active ones by the soonest to expire, the others by the latest to end."""
    end = func.coalesce(quarantines.c.ended_at, quarantines.c.expires_at)
    query = _of(project_id).where(_is_active(now) if active else ~_is_active(now))
    query = query.order_by(end if active else end.desc(), quarantines.c.id)
    return [_quarantine(row) for row in tx.execute(query.limit(limit).offset(offset))]


def unended_quarantines(tx: Transaction, project_id: int) -> list[Quarantine]:
    """Those that are active, and those whose expiry has not been written down."""
    query = _of(project_id).where(quarantines.c.ending.is_(None)).order_by(quarantines.c.id)
    return [_quarantine(row) for row in tx.execute(query)]


def quarantines_of_tests(tx: Transaction, project_id: int, test_ids: Iterable[int]) -> list[Quarantine]:
    """Past and present, oldest first."""
    queries = (_of(project_id).where(quarantines.c.test_id.in_(batch)) for batch in batches(test_ids))
    return sorted((_quarantine(row) for query in queries for row in tx.execute(query)), key=lambda q: q.id)


def add_rulings(tx: Transaction, upload_id: int, made: Iterable[Ruling]) -> None:
    """An upload counts once as excused and once as refused, however often it is judged."""
    query = select(rulings.c.quarantine_id, rulings.c.excused).where(rulings.c.upload_id == upload_id)
    new = {(ruling.quarantine, ruling.ground.excuses): ruling for ruling in made}
    for batch in batches({quarantine for quarantine, _ in new}):
        for row in tx.execute(query.where(rulings.c.quarantine_id.in_(batch))):
            new.pop((row.quarantine_id, row.excused), None)
    rows = [
        {
            "quarantine_id": ruling.quarantine,
            "upload_id": upload_id,
            "excused": ruling.ground.excuses,
            "ground": ruling.ground.value,
            "why": ruling.why,
            "signature_id": ruling.signature.id,
            "signature": ruling.signature.text,
            "at": ruling.at,
        }
        for ruling in new.values()
    ]
    if rows:
        tx.execute(insert(rulings), rows)


def count_rulings(
    tx: Transaction, quarantine_ids: Iterable[int], since: datetime | None = None
) -> Counter[tuple[int, bool]]:
    """By quarantine, and whether it excused."""
    key = (rulings.c.quarantine_id, rulings.c.excused)
    query = select(*key, func.count()).group_by(*key)
    if since:
        query = query.where(rulings.c.at >= since)
    queries = (query.where(rulings.c.quarantine_id.in_(batch)) for batch in batches(quarantine_ids))
    return Counter({(row[0], row[1]): row[2] for query in queries for row in tx.execute(query)})


def latest_rulings(tx: Transaction, quarantine_ids: Iterable[int], each: int) -> dict[int, list[Ruling]]:
    """Of each quarantine, so many that excused and so many that refused. Newest first."""
    place = func.row_number().over(
        partition_by=(rulings.c.quarantine_id, rulings.c.excused), order_by=rulings.c.upload_id.desc()
    )
    found = defaultdict(list)
    for batch in batches(quarantine_ids):
        ranked = select(rulings, place.label("place")).where(rulings.c.quarantine_id.in_(batch)).subquery()
        query = select(ranked).where(ranked.c.place <= each).order_by(ranked.c.upload_id.desc())
        for row in tx.execute(query):
            signature = Signature(row.signature_id, row.signature)
            ruling = Ruling(row.quarantine_id, row.upload_id, Ground(row.ground), row.why, signature, row.at)
            found[row.quarantine_id].append(ruling)
    return found


def _of(project_id: int) -> Select[*tuple[Any, ...]]:
    return select(quarantines).where(quarantines.c.project_id == project_id)


def _is_active(now: datetime) -> ColumnElement[bool]:
    return quarantines.c.ending.is_(None) & (quarantines.c.expires_at > now)


_PLAIN = ("reason", "owner", "set_at", "set_by", "expires_at", "any_failure", "ended_at", "ended_by")


def _row(quarantine: Quarantine) -> dict[str, object]:
    return {
        **{name: getattr(quarantine, name) for name in _PLAIN},
        "test_id": quarantine.test,
        "signatures": [[signature.id, signature.text] for signature in quarantine.signatures],
        "ending": quarantine.ending and quarantine.ending.value,
    }


def _quarantine(row: Row[*tuple[Any, ...]]) -> Quarantine:
    return Quarantine(
        id=row.id,
        test=row.test_id,
        signatures=tuple(Signature(*pair) for pair in row.signatures),
        ending=row.ending and Ending(row.ending),
        **{name: getattr(row, name) for name in _PLAIN},
    )


def signatures_in(tx: Transaction, test_ids: Sequence[int], upload_ids: Iterable[int]) -> list[Signature]:
    """Of these tests' failed attempts in these uploads."""
    query = _SIGNATURES.where(failures.c.test_id.in_(test_ids))
    queries = (query.where(failures.c.upload_id.in_(batch)) for batch in batches(upload_ids))
    return [
        Signature(*row) for row in sorted({(r.id, r.text) for query in queries for r in tx.execute(query)})
    ]


def signatures_first_seen(tx: Transaction, test_ids: Sequence[int]) -> dict[Signature, datetime]:
    """When each way in which these tests have failed first arrived. The latest comes first."""
    first = func.min(uploads.c.received_at)
    query = (
        select(signatures.c.id, signatures.c.text, first)
        .select_from(failures.join(signatures).join(uploads, uploads.c.id == failures.c.upload_id))
        .where(failures.c.test_id.in_(test_ids))
        .group_by(signatures.c.id)
        .order_by(first.desc(), signatures.c.id)
    )
    return {Signature(its_id, text): at for its_id, text, at in tx.execute(query)}


def find_signature(tx: Transaction, project_id: int, signature_id: int) -> Signature | None:
    own = (signatures.c.project_id == project_id) & (signatures.c.id == signature_id)
    text = tx.scalar(select(signatures.c.text).where(own))
    return None if text is None else Signature(signature_id, text)


def earlier_on_branch(tx: Transaction, project_id: int, upload: Upload, limit: int) -> list[int]:
    """Uploads of the same pull request or branch, in the same variant and place. Newest first."""
    origin = upload.origin
    same = ["env", "variant", "pull_request"]
    if origin.pull_request is None:
        same.append("branch")
    if origin.env == "local":
        same.append("host")
    return _earlier(tx, project_id, upload, same, limit)


def uploads_of_change(
    tx: Transaction, project_id: int, upload: Upload, default_branch: str | None
) -> list[int]:
    """Those of its pull request or its branch, or else of its edited tree. Newest first."""
    origin = upload.origin
    same: ColumnElement[bool] = false()
    if origin.pull_request is not None:
        same |= uploads.c.pull_request == origin.pull_request
    if origin.branch not in (None, default_branch):
        # A push to a pull request's branch has no number. Forks may share a branch's name.
        numbered_alike = origin.pull_request is None or uploads.c.pull_request.is_(None)
        same |= (uploads.c.branch == origin.branch) & numbered_alike
    if origin.dirty and origin.tree:
        same |= uploads.c.tree == origin.tree
    if (
        origin.commit and origin.trigger and is_proposal(origin)
    ):  # a fork's run may have no number, and be on its own `main`
        same |= (uploads.c.commit == origin.commit) & (uploads.c.trigger == origin.trigger)
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, same)
    return list(tx.scalars(query.order_by(uploads.c.id.desc())))


def earlier_of_shard(tx: Transaction, project_id: int, upload: Upload, limit: int) -> list[int]:
    """Uploads that should have run the same tests, on any branch. Newest first."""
    return _earlier(tx, project_id, upload, ["env", "variant", "shard"], limit)


def _earlier(tx: Transaction, project_id: int, upload: Upload, same: Sequence[str], limit: int) -> list[int]:
    alike = (uploads.c[name].is_not_distinct_from(getattr(upload.origin, name)) for name in same)
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, uploads.c.id < upload.id, *alike)
    return list(tx.scalars(query.order_by(uploads.c.id.desc()).limit(limit)))
