"""The company that a test kept in a run. A flake that needs its suite proves nothing by passing alone."""

from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np

from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.proof import Company, Record, Uncounted
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.findings import ClueKind, RunCondition
from flakeboard.domain.history import Upload
from flakeboard.domain.reading import Outcome

# Suites grow, shrink and are run in part, but one file is not the suite.
LIKE_SIZE = 0.25


def company_in(
    failed: Sequence[Upload], members: Sequence[Member], survey: Survey, earlier: Iterable[Record | None]
) -> Company:
    """What all the uploads that show the failure have in common."""
    if not failed or not members[0].finding.kind.about_failures:
        return Company()
    fewest = min(survey.suite_size(upload) for upload in failed)
    return Company(
        shuffled=all(upload.origin.seed for upload in failed),
        fewest_tests=max(ceil(fewest * LIKE_SIZE), min(fewest, 2)),
        in_order=all(upload.in_order for upload in failed),
        run_conditions=_run_conditions(members, survey, earlier),
    )


def _run_conditions(
    members: Sequence[Member], survey: Survey, earlier: Iterable[Record | None]
) -> tuple[RunCondition, ...]:
    """One of each kind. A clue fades as clean runs come in, so `earlier` records speak once it has gone."""
    known = [each for record in earlier if record for each in record.conditions.company.run_conditions]
    clues = (clue for member in members for clue in survey.assessment(member.test).clues)
    by_kind: dict[bool, RunCondition] = {}
    for condition in (*(clue.run_condition for clue in clues if clue.run_condition), *known):
        by_kind.setdefault(bool(condition.hours), condition)
    return tuple(by_kind[kind] for kind in sorted(by_kind))


def lacks(company: Company, upload: Upload, survey: Survey, *, order_matters: bool) -> Uncounted | None:
    if company.fewest_tests > 1 and survey.suite_size(upload) < company.fewest_tests:
        return Uncounted.WITHOUT_SUITE
    if order_matters and company.in_order and not upload.in_order:
        return Uncounted.BEFORE_POLLUTER
    for condition in company.run_conditions:
        if not condition.met_by(upload.origin, survey.analysis.slowdown[upload.id]):
            return Uncounted.OTHER_HOURS if condition.hours else Uncounted.WITHOUT_LOAD
    return Uncounted.NOT_SHUFFLED if company.shuffled and not upload.origin.seed else None


def suspects_of(members: Sequence[Member], survey: Survey) -> tuple[int, ...]:
    """The tests that an `order` clue blames."""
    clues = (clue for member in members for clue in survey.assessment(member.test).clues)
    return tuple(sorted({test for clue in clues if clue.kind is ClueKind.ORDER for test in clue.tests}))


def ran_clear_of(suspects: Sequence[int], test: int, upload: Upload, survey: Survey) -> bool:
    """Whether the report shows that none of them ran before it in the same process."""
    if not upload.in_order:
        return False
    attempts = survey.history.attempts[upload.id]
    start = int(np.argmax(attempts.test == test))
    earlier = np.isin(attempts.test[:start], suspects) & (attempts.outcome[:start] != int(Outcome.SKIPPED))
    if attempts.worker is not None:
        earlier &= attempts.worker[:start] == attempts.worker[start]
    return not earlier.any()


def still_running(suspects: Sequence[int], survey: Survey) -> list[int]:
    """Under today's names. Removing the polluter is a fix too, and then no run can have it first."""
    suspects = [survey.joins.survivor(test) for test in suspects]
    in_window = np.isin(suspects, survey.analysis.tallies.test).tolist()
    return [
        test
        for test, present in zip(suspects, in_window, strict=True)
        if present and not survey.assessment(test).stopped_running
    ]
