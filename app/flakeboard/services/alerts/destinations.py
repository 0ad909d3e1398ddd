"""What admins do with destinations."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from urllib.parse import urlsplit

from flakeboard.domain.alerts.addresses import check_url
from flakeboard.domain.alerts.alert import Topic
from flakeboard.domain.alerts.destinations import Delivery, Destination, Format, next_digest
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.owners.ownership import owner_name
from flakeboard.domain.projects import Project
from flakeboard.integrations.webhooks import new_secret
from flakeboard.services.alerts.encryption import Cipher
from flakeboard.services.alerts.sending import LOG_LENGTH, pause
from flakeboard.services.backend import Backend
from flakeboard.store.alerts import destinations, outbox
from flakeboard.store.database import Transaction

LONGEST_NAME = 80
SECRET_OVERLAP = timedelta(days=1)  # in which a receiver can change over without missing a message

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Choices:
    """None leaves a thing as it is, and so does an empty address."""

    name: str | None = None
    url: str | None = field(default=None, repr=False)
    topics: Sequence[Topic] | None = None
    owners: Sequence[str] | None = None
    site: str | None = None
    paused: bool | None = None


@dataclass(frozen=True, slots=True)
class Destinations:
    backend: Backend
    project: Project
    actor: str | None = None

    @property
    def cipher(self) -> Cipher:
        return Cipher(self.backend.settings)

    def host_of(self, destination: Destination) -> str | None:
        """All of its address that is ever shown. None if that cannot be decrypted."""
        return urlsplit(self.cipher.decrypt(destination.url) or "").hostname

    def get(self, destination_id: int) -> Destination:
        with self.backend.database.read() as tx:
            return destinations.get_destination(tx, self.project.id, destination_id)

    def with_latest_deliveries(self) -> list[tuple[Destination, Delivery | None]]:
        with self.backend.database.read() as tx:
            listed = destinations.list_destinations(tx, self.project.id)
            latest = outbox.latest_deliveries(tx, [each.id for each in listed])
        return [(each, latest.get(each.id)) for each in listed]

    def with_log(self, destination_id: int) -> tuple[Destination, list[Delivery]]:
        with self.backend.database.read() as tx:
            destination = destinations.get_destination(tx, self.project.id, destination_id)
            return destination, outbox.list_deliveries(tx, destination_id, LOG_LENGTH + 1)

    def add(self, message_format: Format, choices: Choices) -> tuple[Destination, str | None]:
        """Also returns a webhook's secret, which is never shown again."""
        secret = new_secret() if message_format is Format.WEBHOOK else None
        due, stored = next_digest(self.backend.now()), secret and self.cipher.encrypt(secret)
        new = self._chosen(
            Destination(0, self.project.id, "", message_format, "", (), (), "", due, stored), choices
        )
        with self.backend.write(self.project) as tx:
            added = destinations.add_destination(tx, new)
        self._note("added", added.id)
        return added, secret

    def change(self, destination_id: int, choices: Choices) -> None:
        verb = {None: "changed", True: "paused", False: "resumed"}[choices.paused]
        with self._editing(destination_id, verb) as (tx, destination):
            changed = self._chosen(destination, choices)
            if choices.paused is False and destination.paused:
                changed = replace(changed, paused=None, digest_due_at=next_digest(self.backend.now()))
            destinations.save_destination(tx, changed)
            if choices.paused and not destination.paused:
                pause(tx, changed, f"{self.actor or 'An admin'} paused it.")
            if changed.url != destination.url and (
                pending := outbox.pending_deliveries(tx).get(destination_id)
            ):
                outbox.save_delivery(tx, pending, replace(pending, next_attempt_at=None))

    def replace_secret(self, destination_id: int) -> str:
        secret, until = new_secret(), self.backend.now() + SECRET_OVERLAP
        with self._editing(destination_id, "replaced the secret of") as (tx, was):
            if was.secret is None:
                raise InvalidError("Slack's messages are not signed. Give it a new address instead.")
            destinations.save_destination(
                tx,
                replace(
                    was, secret=self.cipher.encrypt(secret), old_secret=was.secret, old_secret_until=until
                ),
            )
        return secret

    def delete(self, destination_id: int) -> None:
        with self._editing(destination_id, "deleted") as (tx, _):
            destinations.delete_destination(tx, destination_id)

    @contextmanager
    def _editing(self, destination_id: int, verb: str) -> Iterator[tuple[Transaction, Destination]]:
        with self.backend.write(self.project) as tx:
            yield tx, destinations.get_destination(tx, self.project.id, destination_id)
        self._note(verb, destination_id)

    def _note(self, verb: str, destination_id: int) -> None:
        log.info(
            "%s %s destination %d of %s.", self.actor or "The user", verb, destination_id, self.project.name
        )

    def _chosen(self, destination: Destination, choices: Choices) -> Destination:
        name = " ".join((destination.name if choices.name is None else choices.name).split())
        topics = destination.topics if choices.topics is None else choices.topics
        owners = destination.owners if choices.owners is None else choices.owners
        if not 0 < len(name) <= LONGEST_NAME:
            raise InvalidError(f"Give it a name of up to {LONGEST_NAME} characters, such as its channel's.")
        if not topics:
            raise InvalidError("Choose at least one thing to send.")
        return replace(
            destination,
            name=name,
            url=self._address(destination.url, (choices.url or "").strip()),
            topics=tuple(topic for topic in Topic if topic in topics),
            owners=tuple(sorted(set(map(owner_name, owners)) - {""})),
            site=choices.site or destination.site,
        )

    def _address(self, stored: str, typed: str) -> str:
        if stored and typed in ("", self.cipher.decrypt(stored)):
            return stored
        check_url(typed, allow_private=self.backend.settings.allow_private_destinations)
        return self.cipher.encrypt(typed)
