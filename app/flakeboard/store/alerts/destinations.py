"""Saves and reads the destinations of alerts."""

from dataclasses import replace

from pydantic import ValidationError
from sqlalchemy import Select, delete, insert, select, update

from flakeboard.domain.alerts.destinations import Destination
from flakeboard.domain.errors import NotFoundError, UnavailableError
from flakeboard.store.database import Transaction
from flakeboard.store.documents import DESTINATION
from flakeboard.store.tables.alerts import alert_destinations

_ALL = select(alert_destinations.c.id, alert_destinations.c.body).order_by(alert_destinations.c.id)


def add_destination(tx: Transaction, new: Destination) -> Destination:
    """Returns it with its id."""
    row = insert(alert_destinations).values(project_id=new.project_id, body=DESTINATION.dump(new))
    return replace(new, id=tx.execute(row.returning(alert_destinations.c.id)).scalar_one())


def save_destination(tx: Transaction, changed: Destination) -> None:
    tx.execute(update(alert_destinations).filter_by(id=changed.id).values(body=DESTINATION.dump(changed)))


def delete_destination(tx: Transaction, destination_id: int) -> None:
    tx.execute(delete(alert_destinations).filter_by(id=destination_id))


def get_destination(tx: Transaction, project_id: int, destination_id: int) -> Destination:
    if found := _read(tx, _ALL.filter_by(project_id=project_id, id=destination_id)):
        return found[0]
    raise NotFoundError("The project has no such destination. It may have been deleted.")


def list_destinations(tx: Transaction, project_id: int) -> list[Destination]:
    return _read(tx, _ALL.filter_by(project_id=project_id))


def all_destinations(tx: Transaction) -> list[Destination]:
    return _read(tx, _ALL)


def _read(tx: Transaction, query: Select[int, str]) -> list[Destination]:
    try:
        return [replace(DESTINATION.load(row.body), id=row.id) for row in tx.execute(query)]
    except ValidationError:  # whose text would quote the address or the secret
        raise UnavailableError("A stored destination cannot be read. Restore a backup.") from None
