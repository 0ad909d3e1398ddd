"""Alerts that wait, the messages that they become, and what has been alerted on already."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Row, delete, func, insert, select, update

from flakeboard.domain.alerts.alert import Alert, Topic
from flakeboard.domain.alerts.destinations import Delivery, State
from flakeboard.domain.alerts.triggers import AlertCursor
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.documents import ALERT
from flakeboard.store.tables.alerts import alert_deliveries, alert_memory, alert_outbox, alert_watches

_PENDING = alert_deliveries.c.state == State.PENDING.value


def add_alerts(tx: Transaction, addressed: Iterable[tuple[int, Alert]]) -> None:
    """Each with the id of its destination."""
    rows = [{"destination_id": to, "at": a.at, "body": ALERT.dump(a)} for to, a in addressed]
    if rows:
        tx.execute(insert(alert_outbox), rows)


def waiting_spans(tx: Transaction) -> dict[int, tuple[datetime, datetime]]:
    """By destination: the times of its first and last waiting alert."""
    to, at = alert_outbox.c["destination_id", "at"]
    return {
        row[0]: (row[1], row[2]) for row in tx.execute(select(to, func.min(at), func.max(at)).group_by(to))
    }


def take_alerts(tx: Transaction, destination_id: int) -> list[Alert]:
    """Oldest first. They leave the outbox."""
    taken = delete(alert_outbox).filter_by(destination_id=destination_id)
    rows = tx.execute(taken.returning(alert_outbox.c.id, alert_outbox.c.body)).all()
    return [ALERT.load(row.body) for row in sorted(rows, key=lambda row: row.id)]


def add_delivery(tx: Transaction, new: Delivery) -> Delivery:
    """Returns it with its id."""
    row = insert(alert_deliveries).values(_values(new)).returning(alert_deliveries.c.id)
    return replace(new, id=tx.execute(row).scalar_one())


def save_delivery(tx: Transaction, before: Delivery, after: Delivery) -> None:
    """Does nothing if it has been tried again, or has ended, since `before`."""
    unchanged = update(alert_deliveries).filter_by(id=before.id, attempts=before.attempts).where(_PENDING)
    tx.execute(unchanged.values(_values(after)))


def pending_deliveries(tx: Transaction) -> dict[int, Delivery]:
    """By destination. Each has at most one."""
    return {
        row.destination_id: _delivery(row) for row in tx.execute(select(alert_deliveries).where(_PENDING))
    }


def latest_deliveries(tx: Transaction, destination_ids: Sequence[int]) -> dict[int, Delivery]:
    """By destination: its pending one, or else its last."""
    to = alert_deliveries.c.destination_id
    last = select(func.max(alert_deliveries.c.id)).where(to.in_(destination_ids)).group_by(to)
    query = select(alert_deliveries).where(
        to.in_(destination_ids), alert_deliveries.c.id.in_(last) | _PENDING
    )
    return {row.destination_id: _delivery(row) for row in tx.execute(query.order_by(_PENDING))}


def list_deliveries(tx: Transaction, destination_id: int, limit: int) -> list[Delivery]:
    """The latest first."""
    query = select(alert_deliveries).filter_by(destination_id=destination_id)
    return [_delivery(row) for row in tx.execute(query.order_by(alert_deliveries.c.id.desc()).limit(limit))]


def prune_deliveries(tx: Transaction, destination_id: int, kept: int, since: datetime) -> None:
    """Leaves the latest `kept` that are no older than `since`, and any that is pending."""
    latest = select(alert_deliveries.c.id).filter_by(destination_id=destination_id)
    latest = latest.where(alert_deliveries.c.created_at >= since).order_by(alert_deliveries.c.id.desc())
    ended = delete(alert_deliveries).filter_by(destination_id=destination_id).where(~_PENDING)
    tx.execute(ended.where(alert_deliveries.c.id.not_in(latest.limit(kept).correlate(None))))


def _values(delivery: Delivery) -> dict[str, object]:
    values = asdict(delivery) | {"state": delivery.state.value}
    del values["id"]
    return values


def _delivery(row: Row[*tuple[Any, ...]]) -> Delivery:
    return replace(Delivery(**row._asdict()), state=State(row.state))


def already_alerted(tx: Transaction, project_id: int, topic: Topic) -> dict[int, datetime]:
    query = select(alert_memory).filter_by(project_id=project_id, topic=topic.value)
    return {row.subject: row.at for row in tx.execute(query)}


def mark_alerted(tx: Transaction, project_id: int, topic: Topic, noticed: Mapping[int, datetime]) -> None:
    own = {"project_id": project_id, "topic": topic.value}
    for batch in batches(noticed):
        tx.execute(delete(alert_memory).filter_by(**own).where(alert_memory.c.subject.in_(batch)))
        tx.execute(
            insert(alert_memory).values(own), [{"subject": each, "at": noticed[each]} for each in batch]
        )


def find_cursor(tx: Transaction, project_id: int) -> AlertCursor | None:
    row = tx.execute(select(alert_watches).filter_by(project_id=project_id)).first()
    return AlertCursor(row.began_at, row.newest_upload, row.basis) if row else None


def save_cursor(tx: Transaction, project_id: int, cursor: AlertCursor) -> None:
    tx.execute(delete(alert_watches).filter_by(project_id=project_id))
    tx.execute(insert(alert_watches).values(project_id=project_id, **asdict(cursor)))
