"""What becomes of an upload: stored, kept in the spool for later, or refused."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from flakeboard.client.answers import parse_answer
from flakeboard.client.reports import Report, can_be_read_again, read_here
from flakeboard.domain.errors import FlakeboardError
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.probe.reporting import sending
from flakeboard.probe.reporting.attachments import Attached, LocalFile, send_attachments
from flakeboard.probe.reporting.config import ServerConfig, state_folder
from flakeboard.probe.reporting.spool import Spool
from flakeboard.probe.reporting.transport import InvalidRequestError, ServerError, UnreachableError
from flakeboard.probe.reporting.upload import PendingUpload, pack
from flakeboard.wire.uploads import AttemptCounts, UploadReceipt

FLUSH_SECONDS = 20.0  # a long backlog goes over several commands rather than hold one up
_NO_SECRET = (
    "The server needs credentials, and this job has no FLAKEBOARD_TOKEN, as is usual for a fork. "
    "On GitLab, a protected variable reaches protected branches only."
)


class UploadStatus(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    DRY_RUN = "dry_run"
    SPOOLED = "spooled"
    DROPPED = "dropped"  # could be neither sent nor spooled
    REFUSED = "refused"


@dataclass(frozen=True)
class UploadResult:
    """`receipt` is the server's, or our own reading of the reports where the server gave none."""

    status: UploadStatus
    receipt: UploadReceipt | None = None
    problem: str | None = None
    needs_mending: bool = False  # the user must fix something; a retry will not help
    attached: Attached = field(default_factory=Attached)


class _Stopped(BaseException):
    """Interrupts the wait for the server. No retry loop may catch it."""


class UploadSender:
    """Delivers the uploads of one command. After one fails, the rest go straight to the spool."""

    def __init__(self, destination: ServerConfig, dry_run: bool = False, retry: bool = True) -> None:
        self.destination = destination
        self.spool = Spool(state_folder(os.environ), destination.url)
        self.dropped = 0  # old uploads that the spool let go to make room
        self._dry_run = dry_run
        self._back_off = sending.BACK_OFF if retry and not dry_run else ()
        self._obstacle: ServerError | None = None
        self._sending = False
        self._has_sent = False

    def flush(self, seconds: float = FLUSH_SECONDS) -> sending.Flushed:
        if self._dry_run or self._obstacle:
            return sending.Flushed()
        return sending.flush(self.destination, self.spool, seconds)

    def hurry(self) -> None:
        """From now on, one try each: the process has been asked to stop."""
        self._back_off = ()

    def stop(self) -> None:
        """For a signal's handler: what is being sent, and all that follows, goes to the spool."""
        self._obstacle = UnreachableError("The command was stopped before the server had answered.")
        if self._sending:
            self._sending = False
            raise _Stopped

    def deliver(
        self, reports: Sequence[Report], parameters: Mapping[str, str], pause: Callable[[float], None]
    ) -> UploadResult:
        """`pause` waits out the seconds before a retry."""
        if self._dry_run:
            parameters = {**parameters, "dry_run": "true"}
        try:
            upload = pack(self.destination.project, parameters, reports)
        except OSError as error:
            return _refused(f"{error.filename} cannot be read: {error.strerror}.")
        try:
            try:
                self._sending = True
                if not self._obstacle:
                    return self._with_attachments(self._send(upload, pause), upload, reports)
            finally:
                self._sending = False
        except _Stopped:
            pass
        except InvalidRequestError as error:
            return _refused(str(error))
        except ServerError as error:
            self._obstacle = error
        assert self._obstacle is not None
        return self._hold(upload, reports, self._obstacle)

    def _send(self, upload: PendingUpload, pause: Callable[[float], None]) -> UploadResult:
        if self._has_sent:  # so that a server which works can take any number of runs
            self.destination.deadline.restart()
        self._has_sent = True
        try:
            receipt = parse_answer(
                UploadReceipt, sending.send(self.destination, upload, self._back_off, pause)
            )
        except ValueError:
            raise sending.no_receipt(self.destination) from None
        except KeyboardInterrupt:
            if not self._dry_run:
                with contextlib.suppress(OSError):
                    self.spool.keep(upload)
            raise
        if self._dry_run:
            return UploadResult(UploadStatus.DRY_RUN, receipt)
        return UploadResult(UploadStatus.DUPLICATE if receipt.duplicate else UploadStatus.STORED, receipt)

    def _with_attachments(
        self, delivery: UploadResult, upload: PendingUpload, reports: Sequence[Report]
    ) -> UploadResult:
        """The results are stored by now, whatever becomes of the files."""
        receipt, attached = delivery.receipt, delivery.attached
        if receipt is None or receipt.id is None:
            return delivery
        files = _attachments_in(reports, delivery)
        send_attachments(self.destination, upload.project, receipt.id, files, attached)
        if attached.obstacle:
            try:
                self.dropped += self.spool.keep(upload)  # sent again, it is a duplicate that gives its id
                self.spool.keep_attachments(upload, files, attached)
            except OSError as error:
                why = f"The spool cannot be written: {error.strerror or error}."
                attached.leave_out(why, *(each.path for each in files))
        return delivery

    def _hold(self, upload: PendingUpload, reports: Sequence[Report], obstacle: ServerError) -> UploadResult:
        receipt = None
        try:
            if can_be_read_again(reports):  # a bad one is refused now, while somebody is there to see it
                receipt = _own_receipt(read_here(reports, "strip_repeats" in upload.parameters))
        except (FlakeboardError, OSError) as error:
            return _refused(str(error))
        # CI gives no secrets to a fork's job, and its author can do nothing about that.
        no_secret = obstacle.status == 401 and not self.destination.token and upload.parameters["env"] == "ci"
        passing = no_secret or isinstance(obstacle, UnreachableError)
        problem = _NO_SECRET if no_secret else obstacle
        held = UploadResult(UploadStatus.SPOOLED, receipt, str(problem), needs_mending=not passing)
        if self._dry_run:
            return replace(held, status=UploadStatus.DRY_RUN)
        try:
            self.dropped += self.spool.keep(upload)
        except OSError as error:
            lost = f"{problem} Nor can it be kept in {self.spool.folder}: {error.strerror or error}."
            return replace(held, status=UploadStatus.DROPPED, problem=lost)
        self.spool.keep_attachments(upload, _attachments_in(reports, held), held.attached)
        return held


def _attachments_in(reports: Sequence[Report], delivery: UploadResult) -> list[LocalFile]:
    if not (delivery.receipt and delivery.receipt.attempts.failed):
        return []
    from flakeboard.client.attachments import find_attachments  # it loads the parser, which is slow

    return find_attachments(reports, Path.cwd(), delivery.attached)


def _refused(problem: str) -> UploadResult:
    return UploadResult(UploadStatus.REFUSED, problem=problem, needs_mending=True)


def _own_receipt(parsed: ParsedReports) -> UploadReceipt:
    counts = Counter(parsed.outcome)
    known = [seconds for seconds in parsed.seconds if seconds is not None]
    return UploadReceipt(
        id=None,
        duplicate=False,
        tests=len(parsed.tests),
        duration=sum(known) if known else None,
        attempts=AttemptCounts(counts[Outcome.PASSED], counts[Outcome.FAILED], counts[Outcome.SKIPPED]),
        warnings=list(parsed.warnings),
        run=None,
        page=None,
    )
