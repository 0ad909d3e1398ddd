"""Where a project's alerts go, and the record of each message."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from http import HTTPStatus

from flakeboard.domain.alerts.alert import Alert, Topic
from flakeboard.domain.owners.names import NOBODY, goes_by


class Format(StrEnum):
    SLACK = "slack"
    WEBHOOK = "webhook"


@dataclass(frozen=True, slots=True)
class Destination:
    id: int
    project_id: int
    name: str
    format: Format
    url: str = field(repr=False)  # Slack's is all it takes to post; like the secrets, perhaps encrypted
    topics: tuple[Topic, ...]
    owners: tuple[str, ...]  # empty for everything
    site: str  # the address at which the admin reached this server, for links when none is set
    digest_due_at: datetime
    secret: str | None = field(default=None, repr=False)
    old_secret: str | None = field(default=None, repr=False)
    old_secret_until: datetime | None = None
    paused: str | None = None  # why

    def wants(self, alert: Alert) -> bool:
        return not self.paused and alert.topic in self.topics and self.covers(alert.owners, alert.addressee)

    def covers(self, owners: Collection[str], addressee: str | None = None) -> bool:
        if not self.owners or not set(self.owners).isdisjoint(owners or (NOBODY,)):
            return True
        return addressee is not None and any(goes_by(owner, addressee) for owner in self.owners)

    def secrets(self, now: datetime) -> list[str]:
        overlapping = self.old_secret_until is not None and now < self.old_secret_until
        return list(filter(None, (self.secret, self.old_secret if overlapping else None)))


class State(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Delivery:
    id: int
    destination_id: int
    message_id: str  # the same in every attempt
    headline: str
    body: str
    created_at: datetime
    state: State = State.PENDING
    attempts: int = 0
    next_attempt_at: datetime | None = None
    last_attempt_at: datetime | None = None
    result: str = ""  # of the last attempt


_GONE_FROM_SLACK = ("no_service", "no_service_id", "no_active_hooks", "no_team", "team_disabled")


@dataclass(frozen=True, slots=True)
class Answer:
    """What came of one attempt. `result` never holds the address."""

    result: str
    status: int | None = None
    retry_after: str | None = None
    error_code: str | None = None  # as Slack gives one

    @property
    def is_gone(self) -> bool:
        """Whether the address will take no message ever again."""
        return self.status == HTTPStatus.GONE or self.error_code in _GONE_FROM_SLACK
