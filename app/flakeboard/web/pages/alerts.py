"""Destinations and their logs. No page shows a destination's address beyond its host."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from flakeboard.domain.access.callers import Need
from flakeboard.domain.alerts.alert import Topic
from flakeboard.domain.alerts.destinations import Destination, Format
from flakeboard.domain.edits import ClashError, FormEdit, Values
from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.domain.owners.ownership import NOBODY
from flakeboard.services.alerts.destinations import LONGEST_NAME, Choices, Destinations
from flakeboard.services.alerts.encryption import UNREADABLE
from flakeboard.services.alerts.sending import send_now
from flakeboard.services.owners import list_owners
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Id, ManagedDestinations
from flakeboard.web.errors import status_of
from flakeboard.web.pages._inputs import Seen
from flakeboard.web.pages.access._shared import MAX_FORM_BYTES
from flakeboard.web.paths import PROJECT_PAGES, project_page
from flakeboard.web.rendering.templating import render, see_other, server_address

router = APIRouter(prefix=PROJECT_PAGES + "/alerts", max_body_size=MAX_FORM_BYTES)


class DestinationForm(BaseModel):
    name: str = ""
    format: Format = Format.SLACK
    url: str = ""
    topics: list[Topic] = []
    owners: list[str] = []

    def choices(self, request: Request) -> Choices:
        return Choices(self.name, self.url, self.topics, self.owners, server_address(request))


Filled = Annotated[DestinationForm, Form()]


@router.get("")
@needs(Need.ADMIN)
def alerts_page(request: Request, managed: ManagedDestinations) -> Response:
    return _list_page(request, managed, DestinationForm(topics=list(Topic)))


@router.post("")
@needs(Need.ADMIN)
def add_destination(request: Request, managed: ManagedDestinations, form: Filled) -> Response:
    try:
        added, secret = managed.add(form.format, form.choices(request))
    except InvalidError as error:
        return _list_page(request, managed, form, error)
    if secret:
        return _one_page(request, managed, added.id, secret=secret)
    return _back(request, managed, f"/{added.id}?saved=true")


@router.get("/{destination_id}")
@needs(Need.ADMIN)
def destination_page(request: Request, managed: ManagedDestinations, destination_id: Id) -> Response:
    return _one_page(request, managed, destination_id)


@router.post("/{destination_id}")
@needs(Need.ADMIN)
def change_destination(
    request: Request, managed: ManagedDestinations, destination_id: Id, form: Filled, seen: Seen
) -> Response:
    edit = FormEdit(seen, form.model_dump())
    try:
        with managed.backend.editing(managed.project):
            current = _values(managed.get(destination_id))
            choices = Choices(url=form.url, site=server_address(request), **edit.changes(current))
            managed.change(destination_id, choices)
    except (InvalidError, ClashError) as error:
        return _one_page(
            request, managed, destination_id, DestinationForm(**edit.rebased(current).typed), error
        )
    return _back(request, managed, f"/{destination_id}?saved=true")


@router.post("/{destination_id}/test")
@needs(Need.ADMIN)
def send_test(
    request: Request,
    managed: ManagedDestinations,
    destination_id: Id,
    digest: Annotated[bool, Form()] = False,
) -> Response:
    sent = send_now(managed.backend, managed.project, destination_id, digest=digest)
    return _back(request, managed, f"/{destination_id}?sent={sent.id}")


@router.post("/{destination_id}/pause")
@needs(Need.ADMIN)
def pause_destination(
    request: Request, managed: ManagedDestinations, destination_id: Id, paused: Annotated[bool, Form()]
) -> Response:
    managed.change(destination_id, Choices(paused=paused))
    return _back(request, managed, f"/{destination_id}")


@router.post("/{destination_id}/secret")
@needs(Need.ADMIN)
def replace_secret(request: Request, managed: ManagedDestinations, destination_id: Id) -> Response:
    return _one_page(request, managed, destination_id, secret=managed.replace_secret(destination_id))


@router.post("/{destination_id}/delete")
@needs(Need.ADMIN)
def delete_destination(request: Request, managed: ManagedDestinations, destination_id: Id) -> Response:
    managed.delete(destination_id)
    return _back(request, managed, "?deleted=true")


def _values(destination: Destination) -> Values:
    return {"name": destination.name, "topics": list(destination.topics), "owners": list(destination.owners)}


def _back(request: Request, managed: Destinations, path: str) -> Response:
    return see_other(request, project_page(managed.project.name, f"/alerts{path}"))


def _list_page(
    request: Request, managed: Destinations, form: DestinationForm, refusal: InvalidError | None = None
) -> Response:
    return _page(request, managed, "list", form, refusal, listed=managed.with_latest_deliveries())


def _one_page(
    request: Request,
    managed: Destinations,
    destination_id: int,
    typed: DestinationForm | None = None,
    refusal: FlakeboardError | None = None,
    secret: str | None = None,
) -> Response:
    found, log = managed.with_log(destination_id)
    form = typed or DestinationForm(**_values(found))
    shown = {"destination": found, "host": managed.host_of(found), "deliveries": log, "secret": secret}
    return _page(request, managed, "destination", form, refusal, seen=_values(found), **shown)


def _page(
    request: Request,
    managed: Destinations,
    template: str,
    form: DestinationForm,
    refusal: FlakeboardError | None,
    **context: object,
) -> Response:
    return render(
        request,
        f"alerts/{template}.html",
        status_of(refusal) if refusal else 200,
        refusal=refusal,
        form=form,
        topics=list(Topic),
        known_owners=sorted({*list_owners(managed.backend, managed.project), *form.owners} - {NOBODY}),
        longest_name=LONGEST_NAME,
        can_read=managed.cipher.can_read,
        unreadable=UNREADABLE,
        **context,
    )
