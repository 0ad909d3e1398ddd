"""The destinations of alerts, as the API shows them."""

from dataclasses import dataclass, field
from datetime import datetime

from flakeboard.domain.alerts.alert import Topic
from flakeboard.domain.alerts.destinations import Format, State
from flakeboard.wire.envelopes import Strict


@dataclass(frozen=True)
class Destination:
    """Of its address only `host` is shown. `readable` is false if the server lacks its encryption key."""

    id: int
    name: str
    format: Format
    host: str | None
    topics: list[Topic]
    owners: list[str]
    paused: bool
    paused_because: str | None
    readable: bool


@dataclass(frozen=True)
class DestinationWithSecret(Destination):
    """`secret` signs a webhook's messages, and is shown only this once. It is null for Slack."""

    secret: str | None


@dataclass(frozen=True)
class NewDestination(Strict):
    """By default it is sent every topic, for every test. The owner `-` stands for tests with none."""

    name: str
    format: Format
    url: str
    topics: list[Topic] = field(default_factory=lambda: list(Topic))
    owners: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class DestinationChange(Strict):
    """What is left out stays as it is. Pausing drops whatever waits to be sent."""

    name: str | None = None
    url: str | None = None
    topics: list[Topic] | None = None
    owners: list[str] | None = None
    paused: bool | None = None


@dataclass(frozen=True)
class Delivery:
    """One message. `result` is what came of its last attempt."""

    id: int
    message_id: str
    headline: str
    body: str
    state: State
    attempts: int
    result: str
    created_at: datetime
    last_attempt_at: datetime | None
    next_attempt_at: datetime | None
