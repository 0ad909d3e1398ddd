"""What people do to cases. Each call is one transaction, and returns the cases as they then stand.

A `version` of None skips the check that nobody has changed the case meanwhile.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from flakeboard.domain.cases import discussion, membership, stages
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.change import Act, Change
from flakeboard.domain.cases.fields import Changes, FieldError
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.errors import ConflictError, NotFoundError, UnavailableError
from flakeboard.domain.projects import Project
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backend import Backend
from flakeboard.services.cases.draft import Draft
from flakeboard.services.cases.fix_commit import check_fix_commit
from flakeboard.services.cases.opening import case_for
from flakeboard.services.cases.undoing import undo_merge
from flakeboard.store import case_lists, cases, projects, runs, tests
from flakeboard.store.database import Transaction
from flakeboard.store.runs import RunFilter

Versions = Mapping[int, int | None]  # by case id


@dataclass(frozen=True, slots=True)
class CaseEditor:
    backend: Backend
    project: Project
    actor: str | None

    def open(
        self, test_id: int, kind: FindingKind | None = None, resource: str | None = None
    ) -> tuple[Case, bool]:
        """The case for one of a test's findings, and whether it is new."""
        with self.backend.write(self.project) as tx:
            case, is_new = case_for(tx, self.project, test_id, kind, resource, self._act())
            if is_new:
                projects.mark_stale(tx, self.project.id)
        if is_new:
            case = cases_after_analysis(self.backend, self.project, [case.id])[case.id]
        return case, is_new

    def edit(self, case_id: int, changes: Changes, version: int | None = None) -> Case:
        return self.edit_many({case_id: version}, changes)[0]

    def edit_many(self, versions: Versions, changes: Changes) -> list[Case]:
        return self.edit_each(versions, dict.fromkeys(versions, changes))

    def edit_each(self, versions: Versions, changes: Mapping[int, Changes]) -> list[Case]:
        """All of them, or none if any is refused."""
        if any(each.get("fix_commit") for each in changes.values()):
            with suppress(UnavailableError):  # it is checked against the latest runs
                catch_up(self.backend, self.project)

        def step(draft: Draft, act: Act) -> None:
            for case_id in versions:
                try:
                    known = self._with_known_assignee(draft.tx, changes[case_id], versions)
                    self._edit(draft, draft.get(case_id), known, act)
                except FieldError as error:
                    if len(versions) == 1:
                        raise
                    message = f"Nothing was changed. Case {case_id}: {error}"
                    raise FieldError(message, *error.fields) from error

        changed = self._apply(versions, step)
        return [changed[case_id] for case_id in versions]

    def refute(self, case_id: int, reason: str, version: int | None = None) -> Case:
        return self._one(case_id, version, lambda case, act: stages.refute(case, reason, act))

    def comment(self, case_id: int, text: str) -> Case:
        return self._one(case_id, None, lambda case, act: discussion.comment(case, text, act))

    def link(self, case_id: int, url: str, label: str = "") -> Case:
        return self._one(case_id, None, lambda case, act: discussion.link(case, url, label, act))

    def unlink(self, case_id: int, url: str) -> Case:
        return self._one(case_id, None, lambda case, act: discussion.unlink(case, url, act))

    def ask(
        self, case_id: int, question: str, options: Sequence[str], owner: str, version: int | None = None
    ) -> Case:
        return self._one(
            case_id, version, lambda case, act: discussion.ask(case, question, options, owner, act)
        )

    def answer(self, case_id: int, answer: str, version: int | None = None) -> Case:
        return self._one(case_id, version, lambda case, act: discussion.answer(case, answer, act))

    def merge(self, case_id: int, duplicates: Versions, version: int | None = None) -> Case:
        """Closes the duplicates, and moves their tests to the case."""
        if not duplicates or case_id in duplicates:
            raise FieldError(
                f"Name at least one case to merge into case {case_id}, other than itself.", "cases"
            )

        def step(draft: Draft, act: Act) -> None:
            for duplicate in duplicates:
                draft.add(*membership.merge(draft.get(case_id), draft.get(duplicate), act))

        return self._apply({case_id: version, **duplicates}, step)[case_id]

    def unmerge(self, case_id: int, version: int | None = None) -> Case:
        return self._apply({case_id: version}, lambda draft, act: undo_merge(draft, case_id, act))[case_id]

    def split(self, case_id: int, test_ids: Collection[int], version: int | None = None) -> Case:
        """Returns the new case."""

        def step(draft: Draft, act: Act) -> None:
            new_id = cases.next_case_id(draft.tx, self.project.id)
            draft.add(*membership.split(draft.get(case_id), test_ids, new_id, act))

        changed = self._apply({case_id: version}, step)
        return changed[max(changed)]

    def _with_known_assignee(self, tx: Transaction, changes: Changes, edited: Versions) -> Changes:
        """Editing all of somebody's cases at once changes how the name is spelt."""
        if not (name := " ".join((changes.get("assignee") or "").split())):
            return changes
        return changes | {"assignee": case_lists.assignee_as_known(tx, self.project.id, name, edited)}

    def _edit(self, draft: Draft, case: Case, changes: Changes, act: Act) -> None:
        if case.duplicate_of is not None and stages.moves(case, changes):
            undo_merge(draft, case.id, act)
            case = draft.get(case.id)
        change = stages.edit(case, changes, act)
        if change.case.failing_run is not None and change.case.failing_run != case.failing_run:
            self._check_run(draft.tx, case, change.case.failing_run)
        if _names_a_fix(case, change.case):
            check_fix_commit(draft.tx, self.project.id, change.case, act.at)
        draft.add(change)

    def _one(self, case_id: int, version: int | None, rule: Callable[[Case, Act], Change]) -> Case:
        def step(draft: Draft, act: Act) -> None:
            draft.add(rule(draft.get(case_id), act))

        return self._apply({case_id: version}, step)[case_id]

    def _apply(self, versions: Versions, step: Callable[[Draft, Act], None]) -> dict[int, Case]:
        with self.backend.write(self.project) as tx:
            draft = Draft(tx, self.project, cases.get_cases(tx, self.project.id, list(versions)))
            for case_id, version in versions.items():
                if version not in (None, draft.stored[case_id].version):
                    raise self._conflict(tx, draft.stored[case_id])
            step(draft, self._act())
            draft.save()
            after = {case_id: change.case for case_id, change in draft.changes.items()}
            stale = any(_needs_analysis(draft.stored.get(case.id), case) for case in after.values())
            if stale:
                projects.mark_stale(tx, self.project.id)
        return cases_after_analysis(self.backend, self.project, list(after)) if stale else after

    def _act(self) -> Act:
        return Act(self.backend.now(), self.actor)

    def _check_run(self, tx: Transaction, case: Case, run_id: int) -> None:
        try:
            run = runs.get_run(tx, self.project.id, run_id)
        except NotFoundError as error:
            raise FieldError(str(error), "failing_run") from error
        joins = tests.joins(tx, self.project.id)
        failing = RunFilter(
            uploads=tuple(stored.upload.id for stored in run.uploads),
            failed_tests=tuple(each for test in case.tests for each in joins.ids_of(test)),
        )
        if case.kind.about_failures and not runs.count_runs(tx, self.project.id, failing):
            raise FieldError(
                f"None of its tests failed in run {run_id}. Link one in which one did.", "failing_run"
            )

    def _conflict(self, tx: Transaction, case: Case) -> ConflictError:
        latest = cases.timeline(tx, self.project.id, case.id)[-1]
        by = f", by {latest.actor}" if latest.actor else ""
        return ConflictError(
            f"Case {case.id} has changed since you read it, and is now at version {case.version}. "
            f"Latest{by}: “{latest.text[:200]}” Look at it again, then repeat your change."
        )


def cases_after_analysis(backend: Backend, project: Project, case_ids: Sequence[int]) -> dict[int, Case]:
    """For a change that is saved, and so must not be reported as refused: its sender would repeat it."""
    with suppress(UnavailableError):  # the analysis is tried again by itself
        catch_up(backend, project)
    with backend.database.read() as tx:
        return cases.get_cases(tx, project.id, case_ids)


def _names_a_fix(before: Case, after: Case) -> bool:
    newly_claimed = before.claimed_at is None and after.claimed_at is not None
    return after.fix_commit is not None and (after.fix_commit != before.fix_commit or newly_claimed)


def _needs_analysis(before: Case | None, after: Case) -> bool:
    """Whether its verification, its card or the verdicts of its tests have to be worked out anew."""
    if before is None or before.members != after.members or before.verified != after.verified:
        return True
    reopened = before.closed_at is not None and after.closed_at is None
    return reopened or (after.claimed_at is not None and after.verification is None)
