"""Looking up quarantines, with what each has excused and refused."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from flakeboard.domain.cases.case import Case
from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.projects import Project
from flakeboard.domain.quarantine.record import Ending, Quarantine, Ruling, Signature, current
from flakeboard.domain.quarantine.terms import (
    SignatureAdvice,
    advice_on_signatures,
    failing_tests,
    uploads_of_the_flake,
)
from flakeboard.domain.records import AssessedTest, Occurrence
from flakeboard.domain.renames.joins import Joins
from flakeboard.services.backend import Backend
from flakeboard.services.tests import with_assessments
from flakeboard.store import assessments
from flakeboard.store.database import Transaction
from flakeboard.store.results import failure_groups, tests
from flakeboard.store.results.failure_groups import FailureScope
from flakeboard.store.triage import quarantines as store

LATELY = timedelta(days=7)
RULINGS_SHOWN = 10
SIGNATURES_OFFERED = 5
CHOICES_OFFERED = 50


@dataclass(frozen=True, slots=True)
class QuarantineReport:
    quarantine: Quarantine
    test: AssessedTest
    ending: Ending | None  # None while it is active
    ended_at: datetime | None
    excused: int  # uploads
    refused: int
    excused_lately: int
    refused_lately: int
    rulings: Sequence[Ruling]  # the latest, newest first
    messages: Mapping[Ruling, str | None]  # of the failures that they were about

    @property
    def message_per_signature(self) -> list[str]:
        return list({ruling.signature.text: said for ruling, said in self.messages.items() if said}.values())


@dataclass(frozen=True, slots=True)
class QuarantinePanel:
    """Of one test, or of the failing tests of a case."""

    tests: Sequence[int]
    active: Sequence[QuarantineReport]
    last: QuarantineReport | None  # the latest that has ended, if none is active
    uncovered: Sequence[Signature]  # other ways in which it has failed, where there is one test
    case: int | None = None
    messages: Mapping[int, str] = field(default_factory=dict)  # by signature, the latest that had it

    @property
    def active_ids(self) -> list[int]:
        return [report.quarantine.id for report in self.active]


@dataclass(frozen=True, slots=True)
class SignatureChoice:
    """One tick box of the form."""

    signature: Signature
    advice: SignatureAdvice
    tests: Sequence[int]
    message: str | None  # of the latest failure that had the signature


def list_quarantines(
    backend: Backend, project: Project, *, active: bool, limit: int | None = None, offset: int = 0
) -> list[QuarantineReport]:
    now = backend.now()
    with backend.database.read() as tx:
        found = store.list_quarantines(tx, project.id, now, active=active, limit=limit, offset=offset)
        return _reports(tx, project, found, now)


def report_quarantines(
    backend: Backend, project: Project, found: Sequence[Quarantine]
) -> list[QuarantineReport]:
    with backend.database.read() as tx:
        return _reports(tx, project, found, backend.now())


def quarantine_of(backend: Backend, project: Project, test_id: int) -> QuarantineReport:
    with backend.database.read() as tx:
        tests.get_test(tx, project.id, test_id)
    if active := quarantine_panel(backend, project, [test_id]).active:
        return active[0]
    raise NotFoundError(f"Test {test_id} is not in quarantine. Ended ones are in /quarantines?active=false.")


def quarantine_panel(backend: Backend, project: Project, test_ids: Sequence[int]) -> QuarantinePanel:
    now = backend.now()
    with backend.database.read() as tx:
        joins = tests.joins(tx, project.id)
        survivors = list(dict.fromkeys(map(joins.survivor, test_ids)))
        ids = [each for test in survivors for each in joins.ids_of(test)]
        found = current(store.quarantines_of_tests(tx, project.id, ids), joins.survivor, now).values()
        if not (active := [quarantine for quarantine in found if quarantine.is_active(now)]):
            last = _reports(tx, project, sorted(found, key=lambda quarantine: quarantine.id)[-1:], now)
            return QuarantinePanel(survivors, [], next(iter(last), None), [])
        uncovered = _uncovered(tx, active[0], ids, now) if len(survivors) == 1 else []
        reports = _reports(tx, project, sorted(active, key=lambda each: each.expires_at), now)
        listed = [*uncovered, *(signature for each in active for signature in each.signatures)]
        messages = _messages(tx, project, ids, listed)
        return QuarantinePanel(survivors, reports, None, uncovered, messages=messages)


def case_panel(backend: Backend, project: Project, case: Case) -> QuarantinePanel:
    return replace(quarantine_panel(backend, project, failing_tests(case)), case=case.id)


def quarantined_tests(tx: Transaction, project: Project, now: datetime) -> set[int]:
    active = store.active_quarantines(tx, project.id, now)
    survivor = (tests.joins(tx, project.id) if active else Joins({})).survivor
    return {survivor(quarantine.test) for quarantine in active}


def count_quarantined(backend: Backend, project: Project, cases: Sequence[Case]) -> int:
    """How many of these cases' failing tests are in quarantine."""
    with backend.database.read() as tx:
        survivor = tests.joins(tx, project.id).survivor
        failing = {survivor(test) for case in cases for test in failing_tests(case)}
        return len(failing & quarantined_tests(tx, project, backend.now()))


def signature_choices(backend: Backend, project: Project, test_ids: Sequence[int]) -> list[SignatureChoice]:
    """The advised ones first. Tests that share a signature, and the advice on it, share a choice."""
    now = backend.now()
    sharing = defaultdict(list)
    with backend.database.read() as tx:
        joins = tests.joins(tx, project.id)
        for test in test_ids:
            for choice in advised_signatures(tx, project, joins, test, now).items():
                sharing[choice].append(test)
        ids = [each for test in test_ids for each in joins.ids_of(test)]
        messages = _messages(tx, project, ids, (signature for signature, _ in sharing))
    choices = [
        SignatureChoice(one, advice, its, messages.get(one.id)) for (one, advice), its in sharing.items()
    ]
    advised = [choice for choice in choices if choice.advice is SignatureAdvice.EXCUSE]
    return (
        advised
        + [choice for choice in choices if choice.advice is not SignatureAdvice.EXCUSE][:CHOICES_OFFERED]
    )


def advised_signatures(
    tx: Transaction, project: Project, joins: Joins, test: int, now: datetime
) -> dict[Signature, SignatureAdvice]:
    ids = joins.ids_of(test)
    assessment = assessments.get_assessments(tx, [test]).get(test)
    flakes = store.signatures_in(tx, ids, uploads_of_the_flake(assessment) if assessment else ())
    last = current(store.quarantines_of_tests(tx, project.id, ids), joins.survivor, now).get(test)
    return advice_on_signatures(store.signatures_first_seen(tx, ids), set(flakes), last, now)


def _messages(
    tx: Transaction, project: Project, test_ids: Sequence[int], signatures: Iterable[Signature]
) -> dict[int, str]:
    scope = FailureScope(project.id, tests=test_ids, signatures={signature.id for signature in signatures})
    return {key: message_of(each.failure) for key, each in failure_groups.examples(tx, scope).items()}


def _uncovered(
    tx: Transaction, active: Quarantine, test_ids: Sequence[int], now: datetime
) -> list[Signature]:
    if active.any_failure:
        return []
    advised = advice_on_signatures(store.signatures_first_seen(tx, test_ids), (), active, now)
    return [each for each, advice in advised.items() if advice is not SignatureAdvice.EXCUSE][
        :SIGNATURES_OFFERED
    ]


def _reports(
    tx: Transaction, project: Project, found: Sequence[Quarantine], now: datetime
) -> list[QuarantineReport]:
    if not found:
        return []
    ids = [quarantine.id for quarantine in found]
    survivor = tests.joins(tx, project.id).survivor
    named = tests.get_tests(tx, {survivor(quarantine.test) for quarantine in found})
    assessed = {test.id: test for test in with_assessments(tx, project, list(named.values()))}
    ever, lately = store.count_rulings(tx, ids), store.count_rulings(tx, ids, now - LATELY)
    rulings = store.latest_rulings(tx, ids, RULINGS_SHOWN)
    ruled_on = {
        ruling: Occurrence(ruling.upload, ruling.signature.id, survivor(each.test))
        for each in found
        for ruling in rulings.get(each.id, [])
    }
    said = failure_groups.messages(tx, ruled_on.values())
    return [
        QuarantineReport(
            quarantine=each,
            test=assessed[survivor(each.test)],
            ending=None if each.is_active(now) else each.ending or Ending.EXPIRED,
            ended_at=None if each.is_active(now) else each.ended_at or each.expires_at,
            excused=ever[each.id, True],
            refused=ever[each.id, False],
            excused_lately=lately[each.id, True],
            refused_lately=lately[each.id, False],
            rulings=rulings.get(each.id, []),
            messages={ruling: said.get(ruled_on[ruling]) for ruling in rulings.get(each.id, [])},
        )
        for each in found
    ]
