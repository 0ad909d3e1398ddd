"""Brings a project's cases in line with a pass of the analysis."""

from datetime import datetime

from flakeboard.domain.analysis.result import Analysis
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.cases.upkeep import upkeep
from flakeboard.domain.history import History
from flakeboard.domain.joins import Joins
from flakeboard.domain.projects import Project
from flakeboard.services.hazards import HazardInputs
from flakeboard.store import cases, tests
from flakeboard.store.database import Transaction


def keep_cases(
    tx: Transaction,
    project: Project,
    history: History,
    analysis: Analysis,
    probed: HazardInputs,
    now: datetime,
) -> None:
    """Call it in the transaction that saves the pass, so that nobody sees a flake without its case."""
    stored = cases.unmerged_cases(tx, project.id)
    survivor = Joins(tests.joins(tx, project.id)).survivor
    survey = Survey(history, analysis, now, probed.observations, probed.allowed)
    changes = upkeep(stored, cases.next_case_id(tx, project.id), survey, survivor)
    cases.save_changes(tx, project.id, changes, {case.id: case for case in stored})
