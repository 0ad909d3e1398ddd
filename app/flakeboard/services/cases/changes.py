"""Changes to cases inside a caller's transaction: opening one, undoing a merge or a join, adding a hunt."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from flakeboard.domain.cases import merging
from flakeboard.domain.cases.case import Authorship, Case, CaseHunt, CaseReplay, Change, Resolution, Stage
from flakeboard.domain.cases.fields import FieldError
from flakeboard.domain.cases.hunts import attach, replayed
from flakeboard.domain.cases.members import CaseFinding, FindingKind, Member, findings_of
from flakeboard.domain.cases.merging import merge, opened
from flakeboard.domain.cases.summary import headline
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.findings import Assessment, Verdict
from flakeboard.domain.projects import Project
from flakeboard.services.alerts.raising import announce_edits
from flakeboard.store import assessments
from flakeboard.store.database import Transaction
from flakeboard.store.results import runs, tests
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.triage import cases


@dataclass(slots=True)
class CaseDraft:
    tx: Transaction
    project: Project
    stored: dict[int, Case]
    changes: dict[int, Change] = field(default_factory=dict)

    def get(self, case_id: int) -> Case:
        if case_id not in self.stored:
            self.stored[case_id] = cases.get_case(self.tx, self.project.id, case_id)
        return self.changes[case_id].case if case_id in self.changes else self.stored[case_id]

    def add(self, *changes: Change) -> None:
        for change in changes:
            earlier = self.changes.get(change.case.id)
            self.changes[change.case.id] = earlier.then(change) if earlier else change

    def save(self) -> None:
        cases.save_changes(self.tx, self.project.id, list(self.changes.values()), self.stored)
        announce_edits(self.tx, self.project, self.changes.values(), self.stored)


def case_for(
    tx: Transaction,
    project: Project,
    test_id: int,
    kind: FindingKind | None,
    resource: str | None,
    by: Authorship,
) -> tuple[Case, bool]:
    """The case that holds this finding, and whether it is new. With no kind, its most pressing finding.

    A dismissed case is reused for its finding. One that ended in a fix is not.
    """
    test = tests.get_test(tx, project.id, tests.joins(tx, project.id).survivor(test_id))
    assessment = assessments.get_assessments(tx, [test.id]).get(test.id) or Assessment(Verdict.STABLE, "")
    member = Member(test.id, test.names, _finding(assessment, kind, resource))
    for case in cases.cases_of_test(tx, project.id, test.id):
        finished = case.stage is Stage.CLOSED and case.resolution in (Resolution.FIXED, Resolution.HARDENED)
        if not finished and any(each.key == member.key for each in case.members):
            return case, False
    why = f"Opened by hand. {headline(member, assessment)}".strip()
    change = opened(cases.next_case_id(tx, project.id), [member], why, by)
    cases.save_changes(tx, project.id, [change], {})
    return change.case, True


def _finding(assessment: Assessment, kind: FindingKind | None, resource: str | None) -> CaseFinding:
    found = findings_of(assessment)
    for finding in found:
        if kind in (None, finding.kind) and resource in (None, finding.resource):
            return finding
    if resource is None and (kind is None or kind.about_failures):
        # Somebody may know of failures that were never uploaded.
        return next(
            (each for each in found if each.kind.about_failures), CaseFinding(kind or FindingKind.FLAKY)
        )
    has = ", ".join(f"{each.kind} {each.resource or ''}".strip() for each in found) or "none"
    raise FieldError(
        f"The test has no such finding. Choose one of its own ({has}), or leave `kind` out.", "kind"
    )


def undo_merge(draft: CaseDraft, case_id: int, by: Authorship) -> None:
    holder = duplicate = draft.get(case_id)
    if duplicate.duplicate_of is None:
        raise InvalidError(f"Case {case_id} is not merged into another, so there is nothing to undo.")
    while holder.duplicate_of is not None:
        holder = draft.get(holder.duplicate_of)
    draft.add(*merging.unmerge(holder, duplicate, by))

    holder = draft.get(holder.id)
    if holder.refuted and _refuted_by(draft, holder, duplicate):
        draft.add(merging.reinstate_fix(holder, by))
    draft.add(merging.close_again(draft.get(holder.id), by))


def undo_join_in_cases(tx: Transaction, project: Project, old: int, new: int, by: Authorship) -> None:
    """Call it once the tests are apart again. The next analysis gives each case its own test back."""
    joins = tests.joins(tx, project.id)
    draft = CaseDraft(tx, project, {case.id: case for case in cases.all_cases(tx, project.id)})
    earlier_names = set(joins.ids_of(old))
    for case in draft.stored.values():
        if case.merge and not earlier_names.isdisjoint(case.merge.joined_tests):
            with suppress(InvalidError):  # people have regrouped its tests since
                undo_merge(draft, case.id, by)
    for case in map(draft.get, draft.stored):
        if case.refuted and case.duplicate_of is None and joins.survivor(new) in case.tests:
            own = case.progress.tests
            if _failed_in_relapse(draft, case, (old, new)) and not _failed_in_relapse(draft, case, own):
                draft.add(merging.reinstate_fix(case, by))
    draft.save()


def _refuted_by(draft: CaseDraft, holder: Case, duplicate: Case) -> bool:
    """Whether the last refutation may rest on the duplicate's tests. Not every finding is a failure."""
    since_merge = duplicate.closed_at is not None and holder.refuted[-1].at >= duplicate.closed_at
    suspected = since_merge or _failed_in_relapse(draft, holder, duplicate.tests)
    return suspected and not _failed_in_relapse(draft, holder, holder.tests)


def _failed_in_relapse(draft: CaseDraft, case: Case, test_ids: Iterable[int]) -> bool:
    """Whether any of these tests failed in the upload that last refuted the case's fix."""
    upload = case.refuted[-1].upload
    if upload is None:
        return False
    joins = tests.joins(draft.tx, draft.project.id)
    ids = tuple(each for test in test_ids for each in joins.ids_of(joins.survivor(test)))
    return runs.count_runs(draft.tx, draft.project.id, RunFilter(uploads=(upload,), failed_tests=ids)) > 0


def attach_hunt(
    tx: Transaction, project: Project, test_id: int, hunt: CaseHunt, actor: str | None, now: datetime
) -> int:
    """Returns the id of the test's case, which is opened if need be."""
    by = Authorship(now, actor)
    test = tests.joins(tx, project.id).survivor(test_id)
    # A hunt that found nothing is no reason for a second case beside one that is finished.
    earlier = [] if hunt.failures else cases.cases_of_test(tx, project.id, test)
    case, is_new = (
        (earlier[0], False) if earlier else case_for(tx, project, test, FindingKind.FLAKY, None, by)
    )
    if hunt.polluters and (is_new or not case.touched_at):
        case = _with_other_victims(tx, project, case, hunt, now)
    change = attach(case, replace(hunt, test=test), by)
    cases.save_changes(tx, project.id, [change], {case.id: case})
    announce_edits(tx, project, [change], {case.id: case})
    return case.id


def _with_other_victims(tx: Transaction, project: Project, case: Case, hunt: CaseHunt, now: datetime) -> Case:
    """Merges the case into the open one, if any, in which a hunt has named one of the same polluters."""
    for home in cases.unmerged_cases(tx, project.id):
        named = {polluter for each in home.hunts for polluter in each.polluters}
        if home.id != case.id and not home.resolution and named.intersection(hunt.polluters):
            kept, gone = merge(home, case, Authorship(now, automatic=True))
            cases.save_changes(tx, project.id, [kept, gone], {home.id: home, case.id: case})
            return kept.case
    return case


def record_replay(
    tx: Transaction, project: Project, replay: CaseReplay, actor: str | None, now: datetime
) -> int | None:
    """Returns the id of the case that the recipe reproduced, if any. The next analysis weighs the replay."""
    for case in cases.unmerged_cases(tx, project.id):
        if any(hunt.id == replay.hunt and hunt.failures for hunt in case.hunts):
            cases.save_changes(
                tx, project.id, [replayed(case, replay, Authorship(now, actor))], {case.id: case}
            )
            return case.id
    return None
