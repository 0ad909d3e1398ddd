"""The step of an analysis pass that adds hazards to its assessments."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from flakeboard.domain.analysis.result import Analysis
from flakeboard.domain.analysis.verdicts import assess_quiet
from flakeboard.domain.cases.grouping import resources_worked_on
from flakeboard.domain.findings import Assessment
from flakeboard.domain.hazards.standing import find_hazards
from flakeboard.domain.history import History
from flakeboard.domain.projects import Project
from flakeboard.services.analysis.loading import distinct_ids
from flakeboard.store.database import Transaction
from flakeboard.store.results import texts
from flakeboard.store.triage import allowed_resources, cases


@dataclass(frozen=True, slots=True)
class HazardInputs:
    observations: Mapping[int, str]
    allowed: Sequence[str]
    worked_on: Collection[str]


def load_hazard_inputs(tx: Transaction, project: Project, history: History) -> HazardInputs:
    ids = distinct_ids(attempts.observation for attempts in history.attempts.values())
    allowed = [entry.pattern for entry in allowed_resources.list_allowed(tx, project.id)]
    observations = texts.observation_texts(tx, ids)
    worked_on = resources_worked_on(cases.unmerged_cases(tx, project.id) if observations else ())
    return HazardInputs(observations, allowed, worked_on)


def with_hazards(analysis: Analysis, history: History, inputs: HazardInputs) -> Analysis:
    found = find_hazards(history, inputs.observations, inputs.allowed, inputs.worked_on)
    hazardous = {test: replace(_assessment_of(analysis, test), hazards=each) for test, each in found.items()}
    return replace(analysis, assessments={**analysis.assessments, **hazardous})


def _assessment_of(analysis: Analysis, test: int) -> Assessment:
    if test in analysis.assessments:
        return analysis.assessments[test]
    tallies = analysis.tallies
    passed, _failed, skipped = (
        tallies.counts[np.searchsorted(tallies.test, np.int32(test))].sum(axis=0).tolist()
    )
    return assess_quiet(passed=passed, skipped=skipped)
