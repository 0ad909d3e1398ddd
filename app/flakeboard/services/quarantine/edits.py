"""Setting, changing and ending quarantines. Each change goes on its case's timeline."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, reduce

from flakeboard.domain.cases.case import Authorship, Case, EventKind, noted
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.errors import ConflictError, InvalidError, NotFoundError
from flakeboard.domain.projects import Project
from flakeboard.domain.quarantine import terms as rules
from flakeboard.domain.quarantine.record import Ending, Quarantine, Signature, current
from flakeboard.domain.quarantine.terms import SignatureAdvice, Terms
from flakeboard.domain.renames.joins import Joins
from flakeboard.services.backend import Backend
from flakeboard.services.cases.changes import case_for
from flakeboard.services.quarantine.lookup import advised_signatures
from flakeboard.store import projects
from flakeboard.store.database import Transaction
from flakeboard.store.results import tests
from flakeboard.store.triage import cases
from flakeboard.store.triage import quarantines as store

Chosen = Collection[tuple[int, int]]  # pairs of a test and a signature


@dataclass(frozen=True, slots=True)
class QuarantineEditor:
    """Let the analysis catch up before setting one: it says which signatures are the flake's."""

    backend: Backend
    project: Project
    actor: str | None

    def put(self, test_id: int, terms: Terms) -> tuple[Quarantine, bool]:
        """The test's quarantine, and whether it is new."""
        with self._draft() as draft:
            return draft.put(draft.test(test_id), terms)

    def put_case(self, case_id: int, terms: Terms) -> list[Quarantine]:
        """One for each test that fails in the case today. Those that join it later get none."""
        with self._draft() as draft:
            failing = draft.failing_tests(case_id)
            if not failing:
                raise InvalidError(f"Case {case_id} has no failing test, so there is nothing to excuse.")
            return [draft.put(test, terms)[0] for test in failing]

    def begin(self, test_ids: Sequence[int], terms: Terms, chosen: Chosen) -> None:
        """Sets new ones that excuse what a person chose, and nothing that has turned up since."""
        signatures = _by_test(chosen)
        with self._draft() as draft:
            for test in map(draft.test, test_ids):
                if draft.active(test):
                    raise ConflictError("Somebody has set a quarantine meanwhile.")
                draft.begin(test, terms, [draft.signature(each) for each in signatures[test]])

    def amend(
        self, quarantine_ids: Sequence[int], terms: Terms, added: Chosen = (), removed: Chosen = ()
    ) -> list[Quarantine]:
        """Changes only what is given. One that has ended is not brought back."""
        with self._draft() as draft:
            active = {q.id: q for q in store.active_quarantines(draft.tx, self.project.id, draft.by.at)}
            if not quarantine_ids or not active.keys() >= set(quarantine_ids):
                raise ConflictError(
                    "The quarantine has ended meanwhile. Set a new one if it is still needed."
                )
            before = [active[each] for each in quarantine_ids]
            amended = rules.amended_together(before, rules.checked(terms, draft.by.at))
            choices = _by_test(added), _by_test(removed)
            return [draft.choose(old, new, *choices) for old, new in zip(before, amended, strict=True)]

    def lift(self, test_id: int) -> None:
        with self._draft() as draft:
            draft.lift(draft.test(test_id))

    def lift_cases(self, case_ids: Sequence[int]) -> None:
        with self._draft() as draft:
            for case_id in case_ids:
                for test in draft.failing_tests(case_id):
                    draft.lift(test)

    def add_signature(self, test_id: int, signature_id: int) -> Quarantine:
        with self._draft() as draft:
            signature = draft.signature(signature_id)
            return draft.change(draft.test(test_id), lambda active: rules.widened(active, signature))

    def remove_signature(self, test_id: int, signature_id: int) -> Quarantine:
        with self._draft() as draft:
            return draft.change(draft.test(test_id), lambda active: rules.narrowed(active, signature_id))

    @contextmanager
    def _draft(self) -> Iterator["_QuarantineDraft"]:
        with self.backend.write(self.project) as tx:
            now = self.backend.now()
            end_finished_quarantines(tx, self.project, now)  # so that an expiry is recorded first
            draft = _QuarantineDraft(
                tx, self.project, Authorship(now, self.actor), tests.joins(tx, self.project.id)
            )
            yield draft
            draft.open_missing_cases()
            draft.record_events()


def _by_test(chosen: Chosen) -> Mapping[int, list[int]]:
    """Gives an empty list for any other test."""
    signatures = defaultdict(list)
    for test, signature in sorted(chosen):
        signatures[test].append(signature)
    return signatures


def end_finished_quarantines(tx: Transaction, project: Project, now: datetime) -> None:
    """Ends those that have expired, or whose fix is verified. Call it after `save_planned_cases`."""
    unended = store.unended_quarantines(tx, project.id)
    if not unended:
        return
    draft = _QuarantineDraft(tx, project, Authorship(now, automatic=True), tests.joins(tx, project.id))
    fixed = draft.fixed_among(unended)
    for quarantine in unended:
        if not quarantine.is_active(now):
            draft.end(quarantine, Ending.EXPIRED)
        elif quarantine.id in fixed:
            draft.end(quarantine, Ending.FIXED)
    draft.record_events()


@dataclass(slots=True)
class _QuarantineDraft:
    """The changes of one transaction."""

    tx: Transaction
    project: Project
    by: Authorship
    joins: Joins
    changes: list[tuple[Quarantine | None, Quarantine]] = field(default_factory=list)

    def test(self, test_id: int) -> int:
        return self.joins.survivor(tests.get_test(self.tx, self.project.id, test_id).id)

    def failing_tests(self, case_id: int) -> list[int]:
        failing = rules.failing_tests(cases.get_case(self.tx, self.project.id, case_id))
        return list(dict.fromkeys(map(self.joins.survivor, failing)))

    def signature(self, signature_id: int) -> Signature:
        signature = store.find_signature(self.tx, self.project.id, signature_id)
        if signature is None:
            raise NotFoundError(f"The project has no signature {signature_id}. See the test's failures.")
        return signature

    def put(self, test: int, given: Terms) -> tuple[Quarantine, bool]:
        if self.active(test):
            terms = rules.checked(given, self.by.at)
            return self.change(test, lambda active: rules.amended(active, terms)), False
        advised = advised_signatures(self.tx, self.project, self.joins, test, self.by.at)
        known = [signature for signature, advice in advised.items() if advice is SignatureAdvice.EXCUSE]
        return self.begin(test, given, sorted(known, key=lambda signature: signature.id)), True

    def begin(self, test: int, given: Terms, signatures: Sequence[Signature]) -> Quarantine:
        terms = rules.checked(given, self.by.at)
        if tests.get_test(self.tx, self.project.id, test).names.is_collection_error:
            raise InvalidError(
                "This is a failure to collect, build or set up, which is never excused. Mend it instead."
            )
        begun = rules.begun(test, terms, signatures, self.by)
        new = store.add_quarantine(self.tx, self.project.id, begun)
        self.changes.append((None, new))
        return new

    def choose(
        self,
        before: Quarantine,
        after: Quarantine,
        added: Mapping[int, list[int]],
        removed: Mapping[int, list[int]],
    ) -> Quarantine:
        """Saves `after`, with those signatures of its test added and removed."""
        test = self.joins.survivor(before.test)
        after = reduce(rules.widened, map(self.signature, added[test]), after)
        after = reduce(rules.narrowed, removed[test], after)
        self._save(before, after)
        return after

    def change(self, test: int, how: Callable[[Quarantine], Quarantine]) -> Quarantine:
        before = current(self.active(test), self.joins.survivor, self.by.at).get(test)
        if before is None:
            raise NotFoundError(f"Test {test} is not in quarantine. Set one first.")
        self._save(before, after := how(before))
        return after

    def lift(self, test: int) -> None:
        for quarantine in self.active(test):
            self.end(quarantine, Ending.LIFTED)

    def end(self, quarantine: Quarantine, ending: Ending) -> None:
        self._save(quarantine, rules.ended(quarantine, ending, self.by))

    def fixed_among(self, quarantines: Sequence[Quarantine]) -> set[int]:
        """The ids of those whose fix was verified after they were set. An earlier fix did not help."""

        @cache
        def verified_at(case_id: int) -> list[datetime]:
            events = cases.timeline(self.tx, self.project.id, case_id)
            return [event.at for event in events if event.kind is EventKind.VERIFIED]

        case_of = self._cases_of(quarantines)
        return {
            each.id
            for each in quarantines
            if (case := case_of[each.id])
            and case.verified
            and any(at > each.set_at for at in verified_at(case.id))
        }

    def open_missing_cases(self) -> None:
        """Every new quarantine needs a case that leads to a fix."""
        new = [after for before, after in self.changes if before is None]
        case_of = self._cases_of(new)
        for quarantine in new:
            if case_of[quarantine.id] is None:
                case_for(self.tx, self.project, quarantine.test, FindingKind.FLAKY, None, self.by)
                projects.mark_stale(self.tx, self.project.id)

    def record_events(self) -> None:
        """What happened alike to several tests of a case is one event."""
        changed = [after for _, after in self.changes]
        case_of = self._cases_of(changed)
        named = tests.get_names(self.tx, {self.joins.survivor(each.test) for each in changed})
        names: dict[tuple[int, str], list[str]] = defaultdict(list)
        examples = {}
        for before, after in self.changes:
            if case := case_of[after.id]:
                key = case.id, rules.describe(before, after, [""])
                names[key].append(named[self.joins.survivor(after.test)].name)
                examples[key] = before, after
        events = defaultdict(list)
        for key, (before, after) in examples.items():
            kind = EventKind.QUARANTINE_ENDED if after.ending else EventKind.QUARANTINED
            events[key[0]].append(self.by.event(kind, rules.describe(before, after, names[key])))
        stored = {case.id: case for case in case_of.values() if case}
        noted_cases = [noted(stored[case_id], *its) for case_id, its in events.items()]
        cases.save_changes(self.tx, self.project.id, noted_cases, stored)

    def _save(self, before: Quarantine, after: Quarantine) -> None:
        if after != before:
            store.save_quarantine(self.tx, after)
            self.changes.append((before, after))

    def active(self, test: int) -> Sequence[Quarantine]:
        """More than one only where two quarantined tests were joined."""
        found = store.quarantines_of_tests(self.tx, self.project.id, self.joins.ids_of(test))
        return [quarantine for quarantine in found if quarantine.is_active(self.by.at)]

    def _cases_of(self, quarantines: Sequence[Quarantine]) -> dict[int, Case | None]:
        """By quarantine id, its test's most current case about failures."""
        test_of = {each.id: self.joins.survivor(each.test) for each in quarantines}
        found = cases.cases_by_test(self.tx, self.project.id, set(test_of.values()))
        return {
            key: next((case for case in found.get(test, ()) if case.kind.about_failures), None)
            for key, test in test_of.items()
        }
