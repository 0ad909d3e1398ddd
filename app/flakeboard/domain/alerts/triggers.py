"""Which changes raise an alert: new flakes, newly broken tests, cases and quarantines.

Every finding is remembered, alerted on or not, so none is sent twice. Imported history raises no alert.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from flakeboard.domain.alerts.alert import LONGEST_SUMMARY, Alert, Topic, clipped, named
from flakeboard.domain.cases.case import Case, Change, Event, EventKind, Stage
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.findings import Assessment, Standing, Verdict
from flakeboard.domain.history import Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.owners.ownership import Owners, owners_among
from flakeboard.domain.quarantine.record import EXPIRING, Quarantine
from flakeboard.domain.records import Occurrence

LATE = timedelta(hours=12)  # from its start to its arrival: longer than a nightly suite takes
# A new project's first uploads are likely to be an import, so they are held to a stricter rule.
SETTLING = timedelta(minutes=15)
# So many old runs in so short a time are an import, whose latest runs raise no alert either.
IMPORT_SIZE = 5
IMPORT_PAUSE = timedelta(minutes=5)
FRESH = timedelta(hours=1)  # a finding this recent raises an alert even during an import

STALE_FAILURE = timedelta(days=7)  # a verdict with no failure this recent raises no alert
# A flake's streaks of failures come and go. It is reported as broken again only after this long.
CALM = timedelta(days=1)

Known = Mapping[int, datetime]  # by test id: its latest failure when the verdict was noted

_REOPENINGS = (EventKind.RELAPSED, EventKind.RETURNED, EventKind.REFUTED, EventKind.MOVED)


@dataclass(frozen=True, slots=True)
class AlertCursor:
    """Where the last pass left off."""

    began_at: datetime  # when the project's first upload arrived
    newest_upload: int
    basis: str  # the release and the settings with which it judged


@dataclass(frozen=True, slots=True)
class NewUploads:
    rereads_history: bool  # after an import or a change of rules, so most of what it finds is old
    live: frozenset[int]  # uploads that are new, and of runs that have just happened
    cursor: AlertCursor
    only_imports: bool = False  # nothing else has arrived since the last pass


def classify_uploads(
    earlier: AlertCursor | None, uploads: Sequence[Upload], basis: str, now: datetime
) -> NewUploads:
    """`uploads` are those in the window, and there is at least one."""
    seen = earlier.newest_upload if earlier else 0
    began_at = earlier.began_at if earlier else min(upload.received_at for upload in uploads)
    arrived = [upload for upload in uploads if upload.id > seen]
    cursor = AlertCursor(began_at, max((upload.id for upload in arrived), default=seen), basis)
    only_imports = bool(arrived) and all(each.origin.imported for each in arrived)
    if earlier is None or only_imports:
        return NewUploads(True, frozenset(), cursor, only_imports)

    since = min((upload.received_at for upload in arrived), default=now) - IMPORT_PAUSE
    old = [each for each in uploads if each.received_at >= since and not is_live(each, began_at)]
    importing = len({each.run for each in old}) >= IMPORT_SIZE
    # A laptop that sends a week of spooled runs says nothing about what arrives from CI meanwhile.
    imported_envs = {each.origin.env for each in old} if importing else set()
    live = frozenset(
        each.id
        for each in arrived
        if is_live(each, began_at) and (each.origin.env not in imported_envs or _is_fresh(each))
    )
    return NewUploads(importing or earlier.basis != basis, live, cursor)


def is_live(upload: Upload, began_at: datetime) -> bool:
    origin, settling = upload.origin, upload.received_at - began_at < SETTLING
    if origin.imported:
        return False
    if origin.started_at:
        return upload.received_at - origin.started_at <= (SETTLING if settling else LATE)
    # An imported report with no date names no job and no commit either.
    return not settling and bool(origin.run or origin.commit)


def _is_fresh(upload: Upload) -> bool:
    started_at = upload.origin.started_at
    return started_at is not None and upload.received_at - started_at <= FRESH


@dataclass(frozen=True, slots=True)
class VerdictAlerts:
    context: CaseContext
    arrivals: NewUploads
    owners: Owners
    known_flaky: Known
    known_broken: Known
    message_of: Callable[[Occurrence], str | None]

    def to_remember(self, verdict: Verdict) -> dict[int, datetime]:
        latest = {test: said.last_failed_at or self.context.now for test, said in self._with(verdict)}
        if verdict is Verdict.FLAKY:
            return {test: at for test, at in latest.items() if test not in self.known_flaky}
        return {test: at for test, at in latest.items() if at != self.known_broken.get(test)}

    def new_flakes(self, cases: Sequence[Case]) -> Iterator[Alert]:
        """One for each case. A test that joins a known flake's case alerts only a new owner."""
        for case in (each for each in cases if each.stage is not Stage.CLOSED):
            members = [member for member in case.members if member.finding.kind.about_failures]
            # Flaky in another way, since the fix for an earlier case.
            afresh = case.opened_at == self.context.now and any(member.other_signatures for member in members)
            known = set() if afresh else {each.test for each in members if each.test in self.known_flaky}
            new = [m.test for m in members if m.test not in known and self._has_just(m.test, Verdict.FLAKY)]
            unaware = set(owners_among(new, self.owners)) - set(owners_among(known, self.owners))
            if new and (unaware or not known):
                yield self._alert(Topic.FLAKY, new, case.id)

    def newly_broken(self, cases: Sequence[Case]) -> Iterator[Alert]:
        """One for the tests that one commit broke for the same owners."""
        groups = defaultdict(list)
        for test, said in self._with(Verdict.BROKEN):
            if self._is_another_breakage(test, said) and self._has_just(test, Verdict.BROKEN):
                groups[said.breakage and said.breakage.first_bad, self.owners.get(test)].append(test)
        cases_of = defaultdict(list)
        for case in (each for each in cases if groups and each.stage is not Stage.CLOSED):
            for test in (held := set(case.tests)):
                cases_of[test].append((case.id, held))
        for tests in groups.values():
            holders = (case_id for case_id, held in cases_of[tests[0]] if held.issuperset(tests))
            yield self._alert(Topic.BROKEN, tests, next(holders, None))

    def _with(self, verdict: Verdict) -> Iterator[tuple[int, Assessment]]:
        assessed = sorted(self.context.analysis.assessments.items())
        return ((test, said) for test, said in assessed if said.verdict is verdict)

    def _is_another_breakage(self, test: int, said: Assessment) -> bool:
        if test not in self.known_broken:
            return True
        calm = CALM if test in self.known_flaky else timedelta(0)
        return said.breakage is not None and said.breakage.since > self.known_broken[test] + calm

    def _has_just(self, test: int, verdict: Verdict) -> bool:
        said = self.context.assessment(test)
        if said.verdict is not verdict or said.last_failed_at is None:
            return False
        live = self.arrivals.live
        longest = FRESH if self.arrivals.rereads_history else STALE_FAILURE
        if self.context.now - said.last_failed_at > longest:
            return any(failure.upload in live for failure in said.failures)
        return bool(live) and any(each.upload.id in live for each in self.context.executions(test))

    def _alert(self, topic: Topic, tests: Sequence[int], case: int | None) -> Alert:
        first = named((test, self.context.history.names[test]) for test in tests)
        summary = clipped(self._summary(tests[0]), LONGEST_SUMMARY)
        owners = owners_among(tests, self.owners)
        return Alert(topic, self.context.now, first[0].name, summary, first, len(tests), owners, case)

    def _summary(self, test: int) -> str:
        """The verdict's reason, the best clue, and how the test last failed."""
        said = self.context.assessment(test)
        sentences = [said.reason, *(f"Clue: {clue.summary}" for clue in said.clues[:1])]
        telling = [each for each in said.failures if each.standing is not Standing.OUTAGE]
        if telling and (
            message := self.message_of(Occurrence(telling[-1].upload, telling[-1].signature, test))
        ):
            sentences.append(f"Latest failure: {message}")
        return " ".join(sentences)


def case_alerts(changes: Iterable[Change], before: Mapping[int, Case]) -> Iterator[Alert]:
    for change in changes:
        case, was = change.case, before.get(change.case.id)
        latest = {event.kind: event for event in change.events}
        if EventKind.ASKED in latest and (asked := case.waiting_on):
            summary = f"{asked.question} Options: {' / '.join(asked.options)}"
            yield _about(case, Topic.DECISION, asked.asked_at, summary, asked.owner)
        if EventKind.VERIFIED in latest and case.verified:
            proof = latest[EventKind.VERIFIED]
            yield _about(
                case, Topic.VERIFIED, proof.at, proof.text.removeprefix("Fix verified. "), case.assignee
            )
        elif was and (event := _reopening(was, change)):
            yield _about(case, Topic.REOPENED, event.at, event.text, case.assignee)


def _reopening(was: Case, change: Change) -> Event | None:
    """A relapse counts even before the case had closed. Undoing a merge does not count."""
    events = [event for event in change.events if event.kind in _REOPENINGS]
    was_closed = was.stage is Stage.CLOSED and was.duplicate_of is None
    relapsed = any(event.kind is EventKind.RELAPSED for event in events)
    return (
        events[-1] if events and change.case.stage is not Stage.CLOSED and (was_closed or relapsed) else None
    )


def _about(case: Case, topic: Topic, at: datetime, summary: str, addressee: str | None) -> Alert:
    tests = named((member.test, member.name) for member in case.members)
    summary = clipped(summary, LONGEST_SUMMARY)
    return Alert(
        topic, at, clipped(case.name), summary, tests, len(case.tests), case.owners, case.id, addressee
    )


def needs_warning(quarantine: Quarantine, warned_of: datetime | None, now: datetime) -> bool:
    """Once for each expiry. A quarantine that was set for only a short time needs no warning."""
    is_short = quarantine.expires_at - quarantine.set_at <= EXPIRING
    return quarantine.is_expiring(now) and not is_short and warned_of != quarantine.expires_at


def expiry_warning(
    quarantine: Quarantine,
    test: tuple[int, TestName],
    owners: tuple[str, ...],
    case: int | None,
    now: datetime,
) -> Alert:
    tests = named([test])
    ends = f"Ends on {quarantine.expires_at:%Y-%m-%d at %H:%M} UTC"
    summary = clipped(
        f"{ends}, and its failures then count again. Reason: {quarantine.reason}", LONGEST_SUMMARY
    )
    return Alert(Topic.EXPIRING, now, tests[0].name, summary, tests, 1, owners, case, quarantine.owner)
