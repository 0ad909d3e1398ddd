"""Puts hunts on their cases, inside the transaction that stores them. Ask for a new analysis afterwards."""

from dataclasses import replace
from datetime import datetime

from flakeboard.domain.cases.case import Case, CaseHunt, CaseReplay
from flakeboard.domain.cases.change import Act
from flakeboard.domain.cases.hunts import attach, replayed
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.cases.membership import merge
from flakeboard.domain.projects import Project
from flakeboard.services.alerts.raising import announce_edits
from flakeboard.services.cases.opening import case_for
from flakeboard.store import cases, tests
from flakeboard.store.database import Transaction


def attach_hunt(
    tx: Transaction, project: Project, test_id: int, hunt: CaseHunt, actor: str | None, now: datetime
) -> int:
    """Returns the id of the test's case, which is opened if need be."""
    act = Act(now, actor)
    test = tests.joins(tx, project.id).survivor(test_id)
    # A hunt that found nothing is no reason for a second case beside one that is finished.
    earlier = [] if hunt.failures else cases.cases_of_test(tx, project.id, test)
    case, is_new = (
        (earlier[0], False) if earlier else case_for(tx, project, test, FindingKind.FLAKY, None, act)
    )
    if hunt.polluters and (is_new or not case.touched_at):
        case = _with_other_victims(tx, project, case, hunt, now)
    change = attach(case, replace(hunt, test=test), act)
    cases.save_changes(tx, project.id, [change], {case.id: case})
    announce_edits(tx, project, [change], {case.id: case})
    return case.id


def _with_other_victims(tx: Transaction, project: Project, case: Case, hunt: CaseHunt, now: datetime) -> Case:
    """Merges the case into the open one, if any, in which a hunt has named one of the same polluters."""
    for home in cases.unmerged_cases(tx, project.id):
        named = {polluter for each in home.hunts for polluter in each.polluters}
        if home.id != case.id and not home.resolution and named.intersection(hunt.polluters):
            kept, gone = merge(home, case, Act(now, automatic=True))
            cases.save_changes(tx, project.id, [kept, gone], {home.id: home, case.id: case})
            return kept.case
    return case


def record_replay(
    tx: Transaction, project: Project, replay: CaseReplay, actor: str | None, now: datetime
) -> int | None:
    """Returns the id of the case that the recipe reproduced, if any. The next analysis weighs the replay."""
    for case in cases.unmerged_cases(tx, project.id):
        if any(hunt.id == replay.hunt and hunt.failures for hunt in case.hunts):
            cases.save_changes(tx, project.id, [replayed(case, replay, Act(now, actor))], {case.id: case})
            return case.id
    return None
