from dataclasses import asdict
from functools import partial

from fastapi import APIRouter, Request

from flakeboard.domain.access.callers import Need
from flakeboard.domain.alerts.destinations import Destination
from flakeboard.services.alerts.destinations import Choices, Destinations
from flakeboard.services.alerts.sending import send_now
from flakeboard.web.api._paging import Paged
from flakeboard.web.api._shapes import shaped
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Id, ManagedDestinations
from flakeboard.web.paths import PROJECT_API
from flakeboard.web.rendering.templating import server_address
from flakeboard.wire import destinations as wire
from flakeboard.wire.envelopes import Page

router = APIRouter(prefix=PROJECT_API + "/destinations", tags=["alerts"])


def _show(managed: Destinations, found: Destination) -> wire.Destination:
    return shaped(
        wire.Destination,
        found,
        host=managed.host_of(found),
        paused=bool(found.paused),
        paused_because=found.paused,
        readable=managed.cipher.can_read(found),
    )


@router.get("")
@needs(Need.ALERTS)
def list_destinations(managed: ManagedDestinations, paged: Paged) -> Page[wire.Destination]:
    listed = [each for each, _ in managed.with_latest_deliveries()]
    return paged.page_of(listed, partial(_show, managed), lambda each: (each.id,))


@router.post("", status_code=201)
@needs(Need.ALERTS)
def add_destination(
    request: Request, managed: ManagedDestinations, new: wire.NewDestination
) -> wire.DestinationWithSecret:
    choices = Choices(new.name, new.url, new.topics, new.owners, server_address(request))
    added, secret = managed.add(new.format, choices)
    return shaped(wire.DestinationWithSecret, _show(managed, added), secret=secret)


@router.get("/{destination_id}")
@needs(Need.ALERTS)
def get_destination(managed: ManagedDestinations, destination_id: Id) -> wire.Destination:
    return _show(managed, managed.get(destination_id))


@router.patch("/{destination_id}")
@needs(Need.ALERTS)
def change_destination(
    managed: ManagedDestinations, destination_id: Id, change: wire.DestinationChange
) -> wire.Destination:
    managed.change(destination_id, Choices(**asdict(change)))
    return get_destination(managed, destination_id)


@router.delete("/{destination_id}", status_code=204)
@needs(Need.ALERTS)
def delete_destination(managed: ManagedDestinations, destination_id: Id) -> None:
    managed.delete(destination_id)


@router.post("/{destination_id}/secret")
@needs(Need.ALERTS)
def replace_destination_secret(
    managed: ManagedDestinations, destination_id: Id
) -> wire.DestinationWithSecret:
    """For a day, messages are signed with the old secret too."""
    secret = managed.replace_secret(destination_id)
    return shaped(wire.DestinationWithSecret, get_destination(managed, destination_id), secret=secret)


@router.post("/{destination_id}/test")
@needs(Need.ALERTS)
def send_test_message(managed: ManagedDestinations, destination_id: Id) -> wire.Delivery:
    """It is tried once, and `state` says whether it arrived."""
    return shaped(wire.Delivery, send_now(managed.backend, managed.project, destination_id))


@router.get("/{destination_id}/deliveries")
@needs(Need.ALERTS)
def list_deliveries(managed: ManagedDestinations, destination_id: Id, paged: Paged) -> Page[wire.Delivery]:
    """The last 100 of the last 30 days, the latest first."""
    _, log = managed.with_log(destination_id)
    return paged.page_of(log, partial(shaped, wire.Delivery), lambda each: (-each.id,))
