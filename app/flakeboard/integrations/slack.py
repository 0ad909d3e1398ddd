"""Messages for Slack's incoming webhooks. Whatever a user wrote goes as plain text, where nothing pings."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from flakeboard.domain.alerts.alert import Alert, clipped, headline_of
from flakeboard.domain.alerts.digest import Digest
from flakeboard.domain.wording import plural
from flakeboard.integrations.links import Links

# Slack allows 50 blocks and 3,000 characters in each, but refuses much less than their product.
ALERTS_SHOWN = 8
LONGEST_TEXT = 400  # once escaped
_MENTION = re.compile(r"@(?=channel|here|everyone|all|group)", re.IGNORECASE)

Json = dict[str, object]


@dataclass(frozen=True, slots=True)
class SlackMessages:
    links: Links
    owners: tuple[str, ...]

    def alerts(self, alerts: Sequence[Alert]) -> Json:
        blocks = [block for alert in alerts[:ALERTS_SHOWN] for block in self._alert(alert)]
        if len(alerts) > ALERTS_SHOWN:
            rest = f"And {headline_of(alerts[ALERTS_SHOWN:])}."
            blocks.append(_marked_up(f"{rest} {_link(self.links.board(self.owners), 'Open the board')}"))
        return self._message(headline_of(alerts), blocks)

    def digest(self, digest: Digest) -> Json:
        lines = [
            f"*{digest.opened:,}* opened, *{digest.fixed:,}* fixed and *{digest.reopened:,}* reopened.",
            f"{plural(digest.still_open, 'case')} open, {digest.waiting:,} waiting on a decision.",
        ]
        if digest.ci_runs:
            runs = plural(digest.ci_runs, "CI run")
            lines.append(f"In the whole project, flakes alone turned {digest.red_runs:,} of {runs} red.")
        blocks = [_marked_up("\n".join(lines))]
        for case in digest.worst:
            stage = case.stage.replace("_", " ")
            heading = f"{_link(self.links.case(case.id), f'Case {case.id}')} · {stage}"
            blocks += [_marked_up(heading), _plain(case.name, case.summary.headline)]
        return self._message("the week in flaky tests", blocks)

    def test(self) -> Json:
        return self._message("a test message", [_marked_up("Alerts from Flakeboard will arrive here.")])

    def _alert(self, alert: Alert) -> list[Json]:
        target = f"Case {alert.case}" if alert.case else plural(alert.test_count, "test")
        first = alert.tests[0]
        title = f"{first.classname} {first.name}".strip() if alert.title == first.name else alert.title
        if alert.title == first.name and alert.test_count > 1:
            title += f" and {alert.test_count - 1:,} more"
        people = [f"For {alert.addressee}."] if alert.addressee else []
        people += [f"Owned by {', '.join(alert.owners)}"] if alert.owners else []
        heading = _marked_up(f"*{alert.topic.label}* · {_link(self.links.alert(alert), target)}")
        return [heading, _plain(title, alert.summary, clipped(" ".join(people), 150))]

    def _message(self, headline: str, blocks: Sequence[Json]) -> Json:
        heading = _marked_up(f"*{_link(self.links.board(self.owners), self.links.project)}*: {headline}")
        return {
            "text": f"{self.links.project}: {headline}",
            "blocks": [heading, *blocks],
            "unfurl_links": False,
        }


def _marked_up(text: str) -> Json:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _plain(*lines: str) -> Json:
    text = "\n".join(filter(None, map(_harmless, lines))) or "(no name)"
    return {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}


def _link(url: str, label: str) -> str:
    return f"<{html.escape(url, quote=False)}|{label}>"


def _harmless(text: str) -> str:
    """A word joiner after the `@` also stops the chat servers that imitate Slack and ping on bare words."""
    line = _MENTION.sub("@\u2060", " ".join(text.split()))
    longest = LONGEST_TEXT
    while len(escaped := html.escape(clipped(line, longest), quote=False)) > LONGEST_TEXT:
        longest = longest * 3 // 4
    return escaped
