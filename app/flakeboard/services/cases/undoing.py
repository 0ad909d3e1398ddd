"""What undoing a merge, or the join of two tests, does to cases."""

from collections.abc import Iterable
from contextlib import suppress

from flakeboard.domain.cases import undoing
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.change import Act
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.projects import Project
from flakeboard.services.cases.draft import Draft
from flakeboard.store import cases, runs, tests
from flakeboard.store.database import Transaction
from flakeboard.store.runs import RunFilter


def undo_merge(draft: Draft, case_id: int, act: Act) -> None:
    holder = duplicate = draft.get(case_id)
    if duplicate.duplicate_of is None:
        raise InvalidError(f"Case {case_id} is not merged into another, so there is nothing to undo.")
    while holder.duplicate_of is not None:
        holder = draft.get(holder.duplicate_of)
    draft.add(*undoing.unmerge(holder, duplicate, act))

    holder = draft.get(holder.id)
    if holder.refuted and _refuted_by(draft, holder, duplicate):
        draft.add(undoing.reinstate_fix(holder, act))
    draft.add(undoing.close_again(draft.get(holder.id), act))


def undo_join_in_cases(tx: Transaction, project: Project, old: int, new: int, act: Act) -> None:
    """Call it once the tests are apart again. The next analysis gives each case its own test back."""
    joins = tests.joins(tx, project.id)
    draft = Draft(tx, project, {case.id: case for case in cases.all_cases(tx, project.id)})
    earlier_names = set(joins.ids_of(old))
    for case in draft.stored.values():
        if case.merge and not earlier_names.isdisjoint(case.merge.joined_tests):
            with suppress(InvalidError):  # people have regrouped its tests since
                undo_merge(draft, case.id, act)
    for case in map(draft.get, draft.stored):
        if case.refuted and case.duplicate_of is None and joins.survivor(new) in case.tests:
            own = case.progress.tests
            if _failed_in_relapse(draft, case, (old, new)) and not _failed_in_relapse(draft, case, own):
                draft.add(undoing.reinstate_fix(case, act))
    draft.save()


def _refuted_by(draft: Draft, holder: Case, duplicate: Case) -> bool:
    """Whether the last refutation may rest on the duplicate's tests. Not every finding is a failure."""
    since_merge = duplicate.closed_at is not None and holder.refuted[-1].at >= duplicate.closed_at
    suspected = since_merge or _failed_in_relapse(draft, holder, duplicate.tests)
    return suspected and not _failed_in_relapse(draft, holder, holder.tests)


def _failed_in_relapse(draft: Draft, case: Case, test_ids: Iterable[int]) -> bool:
    """Whether any of these tests failed in the upload that last refuted the case's fix."""
    upload = case.refuted[-1].upload
    if upload is None:
        return False
    joins = tests.joins(draft.tx, draft.project.id)
    ids = tuple(each for test in test_ids for each in joins.ids_of(joins.survivor(test)))
    return runs.count_runs(draft.tx, draft.project.id, RunFilter(uploads=(upload,), failed_tests=ids)) > 0
