"""Brings a project's cases in line with a pass of the analysis."""

from collections.abc import Mapping
from dataclasses import dataclass

from flakeboard.domain.cases.automation import update_cases
from flakeboard.domain.cases.case import Case, Change, Resolution
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.verification.recovery import recovered
from flakeboard.domain.findings import Assessment
from flakeboard.domain.owners.ownership import with_owners
from flakeboard.domain.projects import Project
from flakeboard.services.alerts.raising import announce_pass
from flakeboard.store.database import Transaction
from flakeboard.store.documents import CASE
from flakeboard.store.triage import cases
from flakeboard.store.triage.owners import owners_by_test


@dataclass(frozen=True, slots=True)
class StoredCases:
    unmerged: dict[int, Case]
    next_id: int
    by_json: dict[str, Case]  # all of them, by their JSON


@dataclass(frozen=True, slots=True)
class PlannedChanges:
    """What a pass does to the cases, as long as nobody else changes them first."""

    context: CaseContext
    stored: StoredCases
    changes: list[Change]
    assessments: dict[int, Assessment]  # less the findings that verified fixes have ended


def read_cases(tx: Transaction, project: Project, earlier: Mapping[str, Case]) -> StoredCases:
    """Most cases have not changed since the `earlier` reading, and are not parsed again."""
    by_json = {form: earlier.get(form) or CASE.load(form) for form in cases.stored_json(tx, project.id)}
    unmerged = {case.id: case for case in by_json.values() if case.resolution is not Resolution.DUPLICATE}
    return StoredCases(unmerged, cases.next_case_id(tx, project.id), by_json)


def plan_cases(stored: StoredCases, context: CaseContext) -> PlannedChanges:
    """The slow part, which needs no lock."""
    changes = update_cases(list(stored.unmerged.values()), stored.next_id, context)
    current = stored.unmerged | {change.case.id: change.case for change in changes}
    assessments = {**context.analysis.assessments, **recovered(current.values(), context)}
    return PlannedChanges(context, stored, changes, assessments)


def save_planned_cases(tx: Transaction, project: Project, plan: PlannedChanges) -> PlannedChanges:
    """Returns the plan that was carried out: a new one, if a case was edited meanwhile.

    Call it in the transaction that saves the pass, so that nobody sees a flake without its case.
    """
    if cases.stored_json(tx, project.id) != list(plan.stored.by_json):
        plan = plan_cases(read_cases(tx, project, plan.stored.by_json), plan.context)
    stored = plan.stored.unmerged
    touched = (*stored.values(), *(change.case for change in plan.changes))
    owners = owners_by_test(tx, {test for case in touched for test in case.tests})
    changes = with_owners(plan.changes, stored, owners)
    cases.save_changes(tx, project.id, changes, stored)
    announce_pass(tx, project, plan.context, stored, changes)
    return plan
