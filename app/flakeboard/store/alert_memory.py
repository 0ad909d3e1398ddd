"""What has been noticed already, so that it is not told again."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import delete, insert, select

from flakeboard.domain.alerts.alert import Topic
from flakeboard.domain.alerts.backfill import Watch
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.alerts import alert_memory, alert_watches


def recall(tx: Transaction, project_id: int, topic: Topic) -> dict[int, datetime]:
    query = select(alert_memory).filter_by(project_id=project_id, topic=topic.value)
    return {row.subject: row.at for row in tx.execute(query)}


def remember(tx: Transaction, project_id: int, topic: Topic, noticed: Mapping[int, datetime]) -> None:
    own = {"project_id": project_id, "topic": topic.value}
    for batch in batches(noticed):
        tx.execute(delete(alert_memory).filter_by(**own).where(alert_memory.c.subject.in_(batch)))
        tx.execute(
            insert(alert_memory).values(own), [{"subject": each, "at": noticed[each]} for each in batch]
        )


def find_watch(tx: Transaction, project_id: int) -> Watch | None:
    row = tx.execute(select(alert_watches).filter_by(project_id=project_id)).first()
    return Watch(row.began_at, row.newest_upload, row.basis) if row else None


def save_watch(tx: Transaction, project_id: int, watch: Watch) -> None:
    tx.execute(delete(alert_watches).filter_by(project_id=project_id))
    tx.execute(insert(alert_watches).values(project_id=project_id, **asdict(watch)))
