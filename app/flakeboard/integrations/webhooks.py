"""Standard Webhooks: the payloads, which are public and only ever gain fields, and their signatures."""

import base64
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from flakeboard.domain.alerts.alert import Alert, clipped, headline_of
from flakeboard.domain.alerts.digest import Digest
from flakeboard.integrations.links import Links

ALERTS_LISTED = 100
_PREFIX = "whsec_"

Json = dict[str, object]


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signed_headers(message_id: str, body: bytes, keys: Sequence[str], now: datetime) -> dict[str, str]:
    timestamp = str(int(now.timestamp()))
    signed = f"{message_id}.{timestamp}.".encode() + body
    digests = (hmac.digest(base64.b64decode(key.removeprefix(_PREFIX)), signed, "sha256") for key in keys)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests),
    }


@dataclass(frozen=True, slots=True)
class WebhookMessages:
    links: Links
    now: datetime

    def alerts(self, alerts: Sequence[Alert]) -> Json:
        listed = [self._alert(alert) for alert in alerts[:ALERTS_LISTED]]
        return self._message("alerts", summary=headline_of(alerts), total=len(alerts), alerts=listed)

    def digest(self, digest: Digest) -> Json:
        worst = [
            {
                "case": case.id,
                "title": clipped(case.name),
                "summary": clipped(case.summary.headline),
                "stage": case.stage,
                "owners": case.owners,
                "url": self.links.case(case.id),
            }
            for case in digest.worst
        ]
        return self._message(
            "digest",
            since=_time(digest.since),
            until=_time(digest.until),
            opened=digest.opened,
            fixed=digest.fixed,
            reopened=digest.reopened,
            open=digest.still_open,
            waiting=digest.waiting,
            ci_runs=digest.ci_runs,
            red_runs=digest.red_runs,
            worst=worst,
        )

    def test(self) -> Json:
        return self._message("ping")

    def _alert(self, alert: Alert) -> Json:
        return {
            "type": alert.topic,
            "timestamp": _time(alert.at),
            "title": alert.title,
            "summary": alert.summary,
            "url": self.links.alert(alert),
            "case": alert.case,
            "owners": alert.owners,
            "addressee": alert.addressee,
            "test_count": alert.test_count,
            "tests": [
                {
                    "id": test.id,
                    "classname": test.classname,
                    "name": test.name,
                    "url": self.links.test(test.id),
                }
                for test in alert.tests
            ],
        }

    def _message(self, kind: str, **data: object) -> Json:
        shared = {"project": self.links.project, "url": self.links.board()}
        return {"type": kind, "timestamp": _time(self.now), "data": shared | data}


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
