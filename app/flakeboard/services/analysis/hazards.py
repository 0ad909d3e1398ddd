"""The step of an analysis pass that adds hazards to its assessments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from flakeboard.domain.analysis.result import Analysis
from flakeboard.domain.analysis.verdicts import assess_quiet
from flakeboard.domain.findings import Assessment
from flakeboard.domain.hazards.standing import find_hazards
from flakeboard.domain.history import History
from flakeboard.domain.projects import Project
from flakeboard.services.analysis.loading import distinct_ids
from flakeboard.store import allowed_resources, texts
from flakeboard.store.database import Transaction


@dataclass(frozen=True, slots=True)
class HazardInputs:
    observations: Mapping[int, str]
    allowed: Sequence[str]


def load_hazard_inputs(tx: Transaction, project: Project, history: History) -> HazardInputs:
    ids = distinct_ids(attempts.observation for attempts in history.attempts.values())
    allowed = [entry.pattern for entry in allowed_resources.list_allowed(tx, project.id)]
    return HazardInputs(texts.observation_texts(tx, ids), allowed)


def with_hazards(analysis: Analysis, history: History, inputs: HazardInputs) -> Analysis:
    hazardous = {
        test: replace(_assessment_of(analysis, test), hazards=hazards)
        for test, hazards in find_hazards(history, inputs.observations, inputs.allowed).items()
    }
    return replace(analysis, assessments={**analysis.assessments, **hazardous})


def _assessment_of(analysis: Analysis, test: int) -> Assessment:
    if test in analysis.assessments:
        return analysis.assessments[test]
    tallies = analysis.tallies
    passed, _failed, skipped = (
        tallies.counts[np.searchsorted(tallies.test, np.int32(test))].sum(axis=0).tolist()
    )
    return assess_quiet(passed=passed, skipped=skipped)
