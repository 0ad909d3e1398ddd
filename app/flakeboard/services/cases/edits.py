"""What people do to cases. Each call is one transaction, and returns the cases as they then stand.

A `version` of None skips the check that nobody has changed the case meanwhile.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from flakeboard.domain.cases import editing, merging
from flakeboard.domain.cases.case import Authorship, Case, Change, FixMention
from flakeboard.domain.cases.editing import apply_mention
from flakeboard.domain.cases.fields import Changes, FieldError
from flakeboard.domain.cases.members import FindingKind, Member
from flakeboard.domain.cases.verification.ancestry import Fix
from flakeboard.domain.cases.verification.observations import OWN_STANDING
from flakeboard.domain.cases.verification.progress import fix_name
from flakeboard.domain.errors import ConflictError, NotFoundError, UnavailableError
from flakeboard.domain.findings import FailedExecution, Standing
from flakeboard.domain.origin import Origin
from flakeboard.domain.projects import Project
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backend import Backend
from flakeboard.services.cases.changes import CaseDraft, case_for, undo_merge
from flakeboard.services.projects import get_project
from flakeboard.store import assessments, projects
from flakeboard.store.database import Transaction
from flakeboard.store.results import runs, tests, uploads
from flakeboard.store.results.runs import RunFilter
from flakeboard.store.triage import case_lists, cases, hunts
from flakeboard.store.triage.hunts import HuntFilter

Versions = Mapping[int, int | None]  # by case id

Mentions = Sequence[tuple[int, FixMention]]  # with the number of the case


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
            case, is_new = case_for(tx, self.project, test_id, kind, resource, self._authorship())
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
            # The fix commit is checked against the latest runs, so analyse them first.
            with suppress(UnavailableError):
                catch_up(self.backend, self.project)

        def step(draft: CaseDraft, by: Authorship) -> None:
            # Spelt as on the other cases. The edited ones are left out, so that a bulk edit can respell it.
            spelt = cache(
                lambda name: case_lists.assignee_as_known(draft.tx, self.project.id, name, versions)
            )
            for case_id in versions:
                name = " ".join((changes[case_id].get("assignee") or "").split())
                known = changes[case_id] | {"assignee": spelt(name)} if name else changes[case_id]
                try:
                    self._edit(draft, draft.get(case_id), known, by)
                except FieldError as error:
                    if len(versions) == 1:
                        raise
                    message = f"Nothing was changed. Case {case_id}: {error}"
                    raise FieldError(message, *error.fields) from error

        changed = self._apply(versions, step)
        return [changed[case_id] for case_id in versions]

    def refute(self, case_id: int, reason: str, version: int | None = None) -> Case:
        return self._one(case_id, version, lambda case, by: editing.refute(case, reason, by))

    def comment(self, case_id: int, text: str) -> Case:
        return self._one(case_id, None, lambda case, by: editing.comment(case, text, by))

    def link(self, case_id: int, url: str, label: str = "") -> Case:
        return self._one(case_id, None, lambda case, by: editing.link(case, url, label, by))

    def unlink(self, case_id: int, url: str) -> Case:
        return self._one(case_id, None, lambda case, by: editing.unlink(case, url, by))

    def ask(
        self, case_id: int, question: str, options: Sequence[str], owner: str, version: int | None = None
    ) -> Case:
        return self._one(case_id, version, lambda case, by: editing.ask(case, question, options, owner, by))

    def answer(self, case_id: int, answer: str, version: int | None = None) -> Case:
        return self._one(case_id, version, lambda case, by: editing.answer(case, answer, by))

    def merge(self, case_id: int, duplicates: Versions, version: int | None = None) -> Case:
        """Closes the duplicates, and moves their tests to the case."""
        if not duplicates or case_id in duplicates:
            raise FieldError(
                f"Name at least one case to merge into case {case_id}, other than itself.", "cases"
            )

        def step(draft: CaseDraft, by: Authorship) -> None:
            for duplicate in duplicates:
                draft.add(*merging.merge(draft.get(case_id), draft.get(duplicate), by))

        return self._apply({case_id: version, **duplicates}, step)[case_id]

    def unmerge(self, case_id: int, version: int | None = None) -> Case:
        return self._apply({case_id: version}, lambda draft, by: undo_merge(draft, case_id, by))[case_id]

    def split(self, case_id: int, test_ids: Collection[int], version: int | None = None) -> Case:
        """Returns the new case."""

        def step(draft: CaseDraft, by: Authorship) -> None:
            new_id = cases.next_case_id(draft.tx, self.project.id)
            draft.add(*merging.split(draft.get(case_id), test_ids, new_id, by))

        changed = self._apply({case_id: version}, step)
        return changed[max(changed)]

    def _edit(self, draft: CaseDraft, case: Case, changes: Changes, by: Authorship) -> None:
        if case.duplicate_of is not None and editing.moves(case, changes):
            undo_merge(draft, case.id, by)
            case = draft.get(case.id)
        change = editing.edit(case, changes, by)
        if change.case.failing_run is not None and change.case.failing_run != case.failing_run:
            self._check_run(draft.tx, case, change.case.failing_run)
        if _names_a_fix(case, change.case):
            check_fix_commit(draft.tx, self.project.id, change.case, by.at)
        draft.add(change)

    def _one(self, case_id: int, version: int | None, rule: Callable[[Case, Authorship], Change]) -> Case:
        def step(draft: CaseDraft, by: Authorship) -> None:
            draft.add(rule(draft.get(case_id), by))

        return self._apply({case_id: version}, step)[case_id]

    def _apply(self, versions: Versions, step: Callable[[CaseDraft, Authorship], None]) -> dict[int, Case]:
        with self.backend.write(self.project) as tx:
            draft = CaseDraft(tx, self.project, cases.get_cases(tx, self.project.id, list(versions)))
            for case_id, version in versions.items():
                if version not in (None, draft.stored[case_id].version):
                    raise self._conflict(tx, draft.stored[case_id])
            step(draft, self._authorship())
            draft.save()
            after = {case_id: change.case for case_id, change in draft.changes.items()}
            stale = any(_needs_analysis(draft.stored.get(case.id), case) for case in after.values())
            if stale:
                projects.mark_stale(tx, self.project.id)
        return cases_after_analysis(self.backend, self.project, list(after)) if stale else after

    def _authorship(self) -> Authorship:
        return Authorship(self.backend.now(), self.actor)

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
    """Rereads the cases after analysis. An unavailable analysis is no error: the edit is already saved."""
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


def check_fix_commit(tx: Transaction, project_id: int, case: Case, now: datetime) -> None:
    fix = Fix(case.fix_commit, None, now)
    failed = next(_failed_runs(tx, case, fix), None) or next(_failed_hunts(tx, project_id, case, fix), None)
    if failed:
        raise FieldError(
            f"`fix_commit` cannot be the fix: {failed} on {fix_name(case)}. Give the commit with the change.",
            "fix_commit",
        )


def _failed_runs(tx: Transaction, case: Case, fix: Fix) -> Iterator[str]:
    assessed = assessments.get_assessments(tx, case.tests)
    stored = uploads.get_uploads(tx, {each.upload for one in assessed.values() for each in one.failures})
    for member in case.members:
        if not member.finding.kind.about_failures or member.test not in assessed:
            continue
        failures = (each for each in assessed[member.test].failures if _is_about(member, each))
        earlier: set[int] = set()
        for failure in (each for each in failures if each.upload in stored):
            upload = stored[failure.upload].upload
            if not _tested(fix, upload.origin):
                earlier.add(failure.signature)
            elif failure.signature in earlier or not earlier:  # a new way of failing says nothing of the fix
                yield f"{member.name.name} already failed in run {upload.run}"


def _is_about(member: Member, failure: FailedExecution) -> bool:
    standings = (*OWN_STANDING[member.finding.kind], Standing.WORK_IN_PROGRESS, Standing.REGRESSION)
    return failure.standing in standings and failure.signature not in member.other_signatures


def _failed_hunts(tx: Transaction, project_id: int, case: Case, fix: Fix) -> Iterator[str]:
    ids = [hunt.id for hunt in case.hunts if hunt.failures]
    for hunt in hunts.list_hunts(tx, project_id, HuntFilter(ids), len(ids)) if ids else ():
        if _tested(fix, hunt.origin):
            yield f"hunt {hunt.id} reproduced the failure"
        elif any(replay.tally.failures and _tested(fix, replay.origin) for replay in hunt.replays):
            yield f"a replay of hunt {hunt.id} already failed"


def _tested(fix: Fix, origin: Origin) -> bool:
    return not origin.dirty and (fix.is_commit(origin.commit) or fix.is_commit(origin.head_commit))


def apply_fix_mentions(backend: Backend, project_name: str, mentions: Mentions, run: Origin) -> None:
    """Nearly every mention is an old one, so the project is locked only once there is something to change."""
    project, by = get_project(backend, project_name), Authorship(backend.now(), automatic=True)
    with backend.database.read() as tx:
        if not _draft(tx, project, mentions, run, by).changes:
            return
    with backend.write(project) as tx:
        _draft(tx, project, mentions, run, by).save()
        projects.mark_stale(tx, project.id)


def _draft(tx: Transaction, project: Project, mentions: Mentions, run: Origin, by: Authorship) -> CaseDraft:
    draft = CaseDraft(tx, project, {})
    for number, mention in sorted(mentions, key=lambda each: each[1].at):
        with suppress(NotFoundError):  # a wrong case number stays in git's history for good
            case = draft.get(number)
            while case.duplicate_of is not None:
                case = draft.get(case.duplicate_of)
            if (change := apply_mention(case, mention, run, by)).case != case:
                draft.add(change)
    return draft
