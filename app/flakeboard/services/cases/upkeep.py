"""Brings a project's cases in line with a pass of the analysis."""

from dataclasses import replace
from datetime import datetime

from flakeboard.domain.analysis.result import Analysis
from flakeboard.domain.cases.recovery import recovered
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.cases.upkeep import upkeep
from flakeboard.domain.history import History
from flakeboard.domain.owners.cases import with_owners
from flakeboard.domain.projects import Project
from flakeboard.services.alerts.raising import announce_pass
from flakeboard.services.analysis.hazards import HazardInputs
from flakeboard.store import cases
from flakeboard.store.database import Transaction
from flakeboard.store.owners import owners_by_test


def keep_cases(
    tx: Transaction,
    project: Project,
    history: History,
    analysis: Analysis,
    probed: HazardInputs,
    now: datetime,
) -> Analysis:
    """Returns the analysis less the findings that verified fixes have ended.

    Call it in the transaction that saves the pass, so that nobody sees a flake without its case.
    """
    stored = {case.id: case for case in cases.unmerged_cases(tx, project.id)}
    survey = Survey(history, analysis, now, probed.observations, probed.allowed)
    changes = upkeep(list(stored.values()), cases.next_case_id(tx, project.id), survey)
    members = {test for case in (*stored.values(), *(each.case for each in changes)) for test in case.tests}
    changes = with_owners(changes, stored, owners_by_test(tx, members))
    cases.save_changes(tx, project.id, changes, stored)
    announce_pass(tx, project, survey, stored, changes)
    current = stored | {change.case.id: change.case for change in changes}
    return replace(analysis, assessments={**analysis.assessments, **recovered(current.values(), survey)})
