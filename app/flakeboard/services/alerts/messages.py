"""Writes messages in their destination's format. One is written once, so every attempt sends the same."""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.alerts.alert import Alert, Topic, headline_of, most_pressing_first
from flakeboard.domain.alerts.destinations import Delivery, Destination, Format
from flakeboard.domain.alerts.digest import Digest, digest_of
from flakeboard.domain.projects import Project
from flakeboard.domain.weeks import WEEK
from flakeboard.integrations.links import Links
from flakeboard.integrations.slack import SlackMessages
from flakeboard.integrations.webhooks import WebhookMessages
from flakeboard.settings import Settings
from flakeboard.store import analyses, cases
from flakeboard.store.database import Transaction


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
