"""Delivers from the outbox, at least once. No transaction is open while a receiver is being waited for.

A destination has one message under way at a time. That keeps the order, makes `Retry-After` hold for all of
its messages, and turns whatever piles up while it is down into one.
"""

import json
import logging
import random
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from flakeboard.domain.alerts.alert import Alert, Topic, headline_of, most_pressing_first
from flakeboard.domain.alerts.destinations import (
    Delivery,
    Destination,
    Format,
    SendResult,
    State,
    after_attempt,
    burst_is_over,
    next_digest,
)
from flakeboard.domain.alerts.digest import Digest, digest_of
from flakeboard.domain.projects import Project
from flakeboard.domain.weeks import WEEK
from flakeboard.integrations.links import Links
from flakeboard.integrations.outbound import post
from flakeboard.integrations.slack import SlackMessages
from flakeboard.integrations.webhooks import WebhookMessages, signed_headers
from flakeboard.services.alerts.encryption import UNREADABLE, Cipher
from flakeboard.services.backend import Backend
from flakeboard.settings import Settings
from flakeboard.store import analyses, projects
from flakeboard.store.alerts import destinations, outbox
from flakeboard.store.database import Transaction
from flakeboard.store.triage import cases

LEASE = timedelta(minutes=2)  # after which a message that a dead server had taken is tried again
LOG_LENGTH = 100
LOG_AGE = timedelta(days=30)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Composer:
    settings: Settings
    project: Project
    destination: Destination
    now: datetime

    def alerts(self, alerts: Sequence[Alert]) -> Delivery:
        return self._delivery(headline_of(alerts), self._messages().alerts(most_pressing_first(alerts)))

    def digest(self, digest: Digest) -> Delivery:
        return self._delivery(Topic.DIGEST.label, self._messages().digest(digest))

    def test(self) -> Delivery:
        return self._delivery("Test message", self._messages().test())

    def _messages(self) -> SlackMessages | WebhookMessages:
        links = Links(self.settings.public_url or self.destination.site, self.project.name)
        if self.destination.format is Format.SLACK:
            return SlackMessages(links, self.destination.owners)
        return WebhookMessages(links, self.now)

    def _delivery(self, headline: str, message: Mapping[str, object]) -> Delivery:
        body = json.dumps(message, separators=(",", ":"))
        return Delivery(0, self.destination.id, f"msg_{secrets.token_hex(16)}", headline, body, self.now)


def read_digest(tx: Transaction, destination: Destination, now: datetime) -> Digest:
    project_id = destination.project_id
    covered = [c for c in cases.unmerged_cases(tx, project_id) if destination.covers(c.owners, c.assignee)]
    reopened = cases.reopened_ids(tx, project_id, now - WEEK, now)
    return digest_of(covered, reopened, analyses.last_analysis(tx, project_id).overview.days, now)


def due_destinations(backend: Backend) -> list[tuple[Project, Destination]]:
    """Only reads, so that an idle sender never takes a project's write lock."""
    now = backend.now()
    with backend.database.read() as tx:
        active = [each for each in destinations.all_destinations(tx) if not each.paused]
        if not active:
            return []
        pending, spans = outbox.pending_deliveries(tx), outbox.waiting_spans(tx)

        def is_due(each: Destination) -> bool:
            if each.id in pending:
                return _is_time(pending[each.id], now)
            return each.digest_due_at <= now or (each.id in spans and burst_is_over(*spans[each.id], now))

        return [(projects.get_project(tx, each.project_id), each) for each in active if is_due(each)]


def send_next(backend: Backend, project: Project, destination_id: int) -> None:
    # The project's lock lets only one server take the message.
    with backend.write(project) as tx:
        now = backend.now()
        destination = destinations.get_destination(tx, project.id, destination_id)
        if destination.paused:
            return
        composer = Composer(backend.settings, project, destination, now)
        due = outbox.pending_deliveries(tx).get(destination_id) or _compose(tx, composer)
        if due is None or not _is_time(due, now):
            return
        taken = replace(due, attempts=due.attempts + 1, next_attempt_at=now + LEASE)
        outbox.save_delivery(tx, due, taken)
    answer = _post(backend, destination, taken)
    tried = after_attempt(taken, answer, backend.now(), random.random())
    if tried.state is not State.DELIVERED:
        log.warning(
            "An alert of %s did not reach destination %d: %s", project.name, destination_id, answer.result
        )
    with backend.write(project) as tx:
        outbox.save_delivery(tx, taken, tried)
        outbox.prune_deliveries(tx, destination_id, LOG_LENGTH, now - LOG_AGE)
        current = destinations.get_destination(tx, project.id, destination_id)
        if answer.is_gone and current.url == destination.url:
            pause(tx, current, f"It answered {answer.result}, which means that it takes no more messages.")


def send_now(backend: Backend, project: Project, destination_id: int, *, digest: bool = False) -> Delivery:
    """A test message or the digest, for somebody who is waiting. It is tried once."""
    now = backend.now()
    with backend.database.read() as tx:
        destination = destinations.get_destination(tx, project.id, destination_id)
        composer = Composer(backend.settings, project, destination, now)
        message = composer.digest(read_digest(tx, destination, now)) if digest else composer.test()
    tried = after_attempt(replace(message, attempts=1), _post(backend, destination, message), now, 0)
    if tried.state is State.PENDING:
        tried = replace(tried, state=State.FAILED, next_attempt_at=None)
    with backend.write(project) as tx:
        destinations.get_destination(tx, project.id, destination_id)  # it may have been deleted meanwhile
        logged = outbox.add_delivery(tx, tried)
        outbox.prune_deliveries(tx, destination_id, LOG_LENGTH, now - LOG_AGE)
    return logged


def pause(tx: Transaction, destination: Destination, why: str) -> None:
    """What was waiting is dropped, so that resuming sends no stale alerts."""
    destinations.save_destination(tx, replace(destination, paused=why))
    outbox.take_alerts(tx, destination.id)
    if pending := outbox.pending_deliveries(tx).get(destination.id):
        dropped = replace(pending, state=State.FAILED, next_attempt_at=None, result="Dropped on pausing.")
        outbox.save_delivery(tx, pending, dropped)


def _compose(tx: Transaction, composer: Composer) -> Delivery | None:
    destination, now = composer.destination, composer.now
    span = outbox.waiting_spans(tx).get(destination.id)
    if span and burst_is_over(*span, now):
        return outbox.add_delivery(tx, composer.alerts(outbox.take_alerts(tx, destination.id)))
    if destination.digest_due_at > now:
        return None
    destinations.save_destination(tx, replace(destination, digest_due_at=next_digest(now)))
    outbox.prune_deliveries(tx, destination.id, LOG_LENGTH, now - LOG_AGE)
    if Topic.DIGEST not in destination.topics or (digest := read_digest(tx, destination, now)).is_empty:
        return None
    return outbox.add_delivery(tx, composer.digest(digest))


def _is_time(delivery: Delivery, now: datetime) -> bool:
    return delivery.next_attempt_at is None or delivery.next_attempt_at <= now


def _post(backend: Backend, destination: Destination, delivery: Delivery) -> SendResult:
    body, now = delivery.body.encode(), backend.now()
    cipher = Cipher(backend.settings)
    url = cipher.decrypt(destination.url)
    if url is None or not cipher.can_read(destination):
        return SendResult(UNREADABLE)
    secrets = list(filter(None, map(cipher.decrypt, destination.secrets(now))))
    signed = destination.format is Format.WEBHOOK
    headers = signed_headers(delivery.message_id, body, secrets, now) if signed else {}
    try:
        return post(url, body, headers, allow_private=backend.settings.allow_private_destinations)
    except Exception as error:  # only its type is logged, because its text may hold the address
        return SendResult(f"Sending failed ({type(error).__name__}).")
