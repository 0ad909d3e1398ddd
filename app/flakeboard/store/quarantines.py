"""Saves and reads quarantines and their rulings."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, insert, select, update

from flakeboard.domain.quarantine.record import Ending, Ground, Quarantine, Ruling, Signature
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.quarantines import quarantine_rulings as rulings
from flakeboard.store.tables.quarantines import quarantines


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
