"""Reports the result of a command's uploads, as text or as JSON."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flakeboard.cli.terminal import Terminal
from flakeboard.client.api import Client
from flakeboard.client.codeowners import send_codeowners
from flakeboard.client.delivery import FLUSH_SECONDS, UploadResult, UploadSender, UploadStatus
from flakeboard.client.reports import Report, size_of
from flakeboard.domain.names import TestName
from flakeboard.domain.wording import plural
from flakeboard.probe.reporting.attachments import Attached
from flakeboard.probe.reporting.facts import Facts
from flakeboard.wire.uploads import NewFindings, UploadReceipt

_FINDINGS_SHOWN = 10
_BYTES_WORTH_A_NOTICE = 10_000_000
_OUTCOMES = {
    UploadStatus.STORED: ("Stored", "green"),
    UploadStatus.DUPLICATE: ("Duplicate", None),
    UploadStatus.DRY_RUN: ("Dry run", None),
    UploadStatus.SPOOLED: ("Spooled", "yellow"),
    UploadStatus.DROPPED: ("Dropped", "red"),
    UploadStatus.REFUSED: ("Refused", "red"),
}


class UploadReporter:
    def __init__(self, sender: UploadSender, terminal: Terminal) -> None:
        self.deliveries: list[UploadResult] = []
        self.findings: NewFindings | None = None
        self.waiting = 0  # in the spool, after `flush`
        self._sender = sender
        self._terminal = terminal
        self._client = Client(sender.destination)
        self._records: list[dict[str, Any]] = []
        self._said: list[str] = []
        self._sent_from_spool = 0
        self._spool_obstacle: str | None = None
        self._parameters: Mapping[str, str] = {}

    def announce(self, facts: Facts, parameters: Mapping[str, str]) -> None:
        self._parameters = parameters
        destination = self._sender.destination
        self._terminal.say("Project", f"{destination.project} at {destination.url}")
        self._terminal.say("Code", _code(parameters))
        self._terminal.say("Where", _where(parameters, facts.system))
        for warning in facts.warnings:
            self.warn(warning)

    def warn(self, warning: str) -> None:
        """Each warning once, however many uploads repeat it."""
        if warning not in self._said:
            self._said.append(warning)
            self._terminal.warn(warning)

    def deliver(self, label: str, reports: Sequence[Report], parameters: Mapping[str, str]) -> None:
        if (size := size_of(reports)) > _BYTES_WORTH_A_NOTICE:
            self._terminal.say("Sending", f"{label}: {plural(len(reports), 'file')}, {size / 1e6:,.0f} MB")
        self.tell(label, reports, parameters, self.send(reports, parameters))

    def send(self, reports: Sequence[Report], parameters: Mapping[str, str]) -> UploadResult:
        return self._sender.deliver(reports, parameters, self._pause)

    def tell(
        self, label: str, reports: Sequence[Report], parameters: Mapping[str, str], delivery: UploadResult
    ) -> None:
        receipt = delivery.receipt
        word, colour = _OUTCOMES[delivery.status]
        self._terminal.say(word, f"{label}: {_summary(receipt, len(reports))}" if receipt else label, colour)
        for warning in receipt.warnings if receipt else ():
            self.warn(warning)
        self._tell_of_attachments(delivery.attached)
        if delivery.problem and not delivery.needs_mending:
            self.warn(delivery.problem)
        elif delivery.problem and not any(earlier.problem == delivery.problem for earlier in self.deliveries):
            self._terminal.fail(delivery.problem)
        self.deliveries.append(delivery)
        self._records.append(
            {
                "files": [name for name, _ in reports],
                "parameters": dict(parameters),
                "status": delivery.status,
                "problem": delivery.problem,
                "receipt": asdict(receipt) if receipt else None,
                "attachments": delivery.attached.sent,
            }
        )

    def _tell_of_attachments(self, attached: Attached) -> None:
        if attached.sent:
            self._terminal.say("Attached", plural(attached.sent, "file"))
        if attached.obstacle:
            self.warn(f"The results are stored, but not yet all their attachments. {attached.obstacle}")
        for warning in attached.warnings:
            self.warn(warning)

    def flush_all(self) -> None:
        if not self._sender.spool.entries():
            self._terminal.say("Spool", f"nothing is waiting for {self._sender.destination.url}")
        self.flush(math.inf)

    def flush(self, seconds: float = FLUSH_SECONDS) -> None:
        flushed = self._sender.flush(seconds)
        self._sent_from_spool += flushed.sent
        self.waiting = flushed.waiting
        if flushed.sent:
            self._terminal.say("Spool", f"sent {plural(flushed.sent, 'earlier upload')}")
        for warning in flushed.warnings:
            self.warn(warning)
        self._spool_obstacle = str(flushed.obstacle) if flushed.obstacle else None

    @property
    def server_is_quick(self) -> bool:
        """After `fetch_findings`: false if they were asked for in vain."""
        return self.findings is not None or self._first_stored() is None

    def fetch_findings(self) -> None:
        if (upload := self._first_stored()) is not None:
            self._send_codeowners()  # first, so that one analysis serves both
            self.findings = self._client.new_findings(upload)

    def conclude(self) -> None:
        spool = self._sender.spool
        if self._sender.dropped:
            self.warn(
                f"The spool is bounded, and let go of its {plural(self._sender.dropped, 'oldest upload')}."
            )
        if self._spool_obstacle and all(each.problem != self._spool_obstacle for each in self.deliveries):
            self.warn(f"An earlier upload stays in the spool. {self._spool_obstacle}")
        if waiting := len(spool.entries()):
            self._terminal.say(
                "Spool", f"{plural(waiting, 'upload')} kept in {spool.folder}, to be sent next time"
            )
        if self._first_stored() is not None:
            self._show_findings()
        if link := self.link():
            self._terminal.say("Link", link)

    def keep_comment(self) -> None:
        from flakeboard.cli.ci.comment import keep_comment

        statuses = {delivery.status for delivery in self.deliveries}
        if statuses & {UploadStatus.STORED, UploadStatus.DUPLICATE}:
            keep_comment(self._client, self._parameters, self._terminal)
        elif "pull_request" in self._parameters and UploadStatus.DRY_RUN not in statuses:
            self.warn("The comment was not written, since the server has no report of this job.")

    def as_json(self) -> dict[str, Any]:
        return {
            "server": self._sender.destination.url,
            "project": self._sender.destination.project,
            "uploads": self._records,
            "findings": asdict(self.findings) if self.findings else None,
            "spool": {"sent": self._sent_from_spool, "waiting": len(self._sender.spool.entries())},
            "warnings": self._said,
            "link": self.link(),
        }

    def _send_codeowners(self) -> None:
        if path := send_codeowners(self._client, Path.cwd(), self._parameters):
            self._terminal.say("Owners", f"sent {path} from the default branch")

    def _pause(self, seconds: float) -> None:
        self._terminal.say("Waiting", f"the server is not answering; trying again in {seconds:.1f} s")
        time.sleep(seconds)

    def _first_stored(self) -> int | None:
        return next(
            (d.receipt.id for d in self.deliveries if d.status is UploadStatus.STORED and d.receipt), None
        )

    def _show_findings(self) -> None:
        if self.findings is None:
            self._terminal.say("Findings", "not ready yet; they will be at the link")
            return
        self._terminal.say("Findings", f"{self.findings.total:,} new" if self.findings.total else "none new")
        shown = self.findings.items[:_FINDINGS_SHOWN]
        for finding in shown:
            name = TestName("", finding.classname, finding.name).as_typed
            self._terminal.say("", f"{finding.kind.replace('_', ' ')}: {name}")
            self._terminal.say("", f"  {finding.summary} {self._client.link(finding.page)}")
        if self.findings.total > len(shown):
            self._terminal.say("", f"and {self.findings.total - len(shown):,} more")

    def link(self) -> str | None:
        pages = {d.receipt.page for d in self.deliveries if d.receipt and d.receipt.page}
        if len(pages) > 1:
            return self._client.link(f"/projects/{self._sender.destination.project}/board")
        return self._client.link(pages.pop()) if pages else None


def _code(parameters: Mapping[str, str]) -> str:
    phrases = [f"commit {parameters.get('commit', 'unknown')[:12]}"]
    if "branch" in parameters:
        phrases[0] += f" on {parameters['branch']}"
    if "dirty" in parameters:
        tree = f" (tree {parameters['tree'][:12]})" if "tree" in parameters else ""
        phrases.append(f"with uncommitted changes{tree}" if parameters["dirty"] == "true" else "clean")
    forms = {
        "pull_request": "pull request {}",
        "head_commit": "head {:.12}",
        "default_branch": "default branch {}",
    }
    return ", ".join(phrases + _filled(forms, parameters))


def _where(parameters: Mapping[str, str], system: str | None) -> str:
    env = parameters["env"] if system in (None, "CI") else f"{parameters['env']} ({system})"
    named = ("trigger", "run", "shard", "variant", "host")
    forms = {**{name: f"{name} {{}}" for name in named}, "run_attempt": "attempt {}", "url": "{}"}
    return ", ".join([env, *_filled(forms, parameters)])


def _filled(forms: Mapping[str, str], parameters: Mapping[str, str]) -> list[str]:
    return [form.format(parameters[name]) for name, form in forms.items() if name in parameters]


def _summary(receipt: UploadReceipt, files: int) -> str:
    attempts = asdict(receipt.attempts)
    total = sum(attempts.values())
    phrases = [plural(receipt.tests, "test") + (f" in {files:,} files" if files > 1 else "")]
    if receipt.cached:
        phrases.append(f"{receipt.cached:,} cached and not counted")
    if total != receipt.tests - receipt.cached:
        phrases.append(plural(total, "attempt"))
    phrases += [f"{number:,} {outcome}" for outcome, number in attempts.items() if number]
    if receipt.duration is not None:
        phrases.append(f"{receipt.duration:,.1f} s")
    return ", ".join(phrases)
