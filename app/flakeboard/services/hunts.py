"""Stores hunts and their replays, and puts them on the test's case."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from flakeboard.domain.cases.case import Case, CaseHunt, CaseReplay
from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.hunts.naming import is_called, possible_names
from flakeboard.domain.hunts.report import Hunt, HuntReport
from flakeboard.domain.hunts.result import Tally
from flakeboard.domain.origin import Origin
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.services.cases.changes import attach_hunt, record_replay
from flakeboard.services.cases.edits import cases_after_analysis
from flakeboard.store.database import Transaction
from flakeboard.store.results import tests
from flakeboard.store.triage import cases, hunts
from flakeboard.store.triage.hunts import HuntFilter


@dataclass(frozen=True, slots=True)
class StoredHuntResult:
    hunt: int
    test: int
    case: Case | None  # as the next analysis left it
    other_cases: tuple[int, ...] = ()  # of other victims, which people had worked on and so stay apart


def add_hunt(
    backend: Backend,
    project: Project,
    report: HuntReport,
    reported_as: tuple[str, str] | None,
    origin: Origin,
    actor: str | None,
) -> StoredHuntResult:
    """`reported_as` is the test's class and name. A hunt that found nothing opens no case."""
    report.check()
    report = report.masked()
    now = backend.now()
    with backend.write(project, reanalyse=True) as tx:
        test = _find_test(tx, project, report.test, reported_as)
        hunt = hunts.add_hunt(tx, project.id, test, report, origin, now)
        victims = list(_add_victims(tx, project, report, origin, now))
        case = None
        if report.recipe is not None or _has_open_case(tx, project, test):
            own = replace(_on_case(hunt, test, report), victims=tuple(each.test for each in victims))
            case = attach_hunt(tx, project, test, own, actor, now)
        with_cases = (each for each in victims if _has_open_case(tx, project, each.test))
        others = {attach_hunt(tx, project, each.test, each, actor, now) for each in with_cases} - {case}
    return StoredHuntResult(hunt, test, _analysed_case(backend, project, case), tuple(sorted(others)))


def _add_victims(
    tx: Transaction, project: Project, report: HuntReport, origin: Origin, now: datetime
) -> Iterator[CaseHunt]:
    """Each gets a hunt of its own, so that its own runs verify it."""
    for victim in report.victims:
        reported_as = None if victim.name is None else (victim.classname or "", victim.name)
        try:
            test = _find_test(tx, project, victim.test, reported_as)
        except (NotFoundError, InvalidError):
            continue  # it is still listed in the hunt
        own = report.for_victim(victim)
        yield _on_case(hunts.add_hunt(tx, project.id, test, own, origin, now), test, own)


def _has_open_case(tx: Transaction, project: Project, test: int) -> bool:
    return any(not case.resolution for case in cases.cases_of_test(tx, project.id, test))


def _on_case(hunt: int, test: int, report: HuntReport) -> CaseHunt:
    tally = report.reproduced
    return CaseHunt(
        hunt, test, report.summary, report.command or "", tally.failures, tally.runs, report.polluters
    )


def add_replay(
    backend: Backend,
    project: Project,
    hunt_id: int,
    tally: Tally,
    origin: Origin,
    actor: str | None,
    *,
    in_suite: bool,
    load: bool,
) -> StoredHuntResult:
    if not tally.is_possible or not tally.runs:
        raise InvalidError("A replay needs at least one run, and no more failures than runs.")
    now = backend.now()
    with backend.write(project, reanalyse=True) as tx:
        hunt = _get_hunt(tx, project, hunt_id)
        report = hunt.report
        if report.recipe is None:
            raise InvalidError(f"Hunt {hunt.id} has no recipe, so a replay proves nothing. Hunt again.")
        if (len(report.polluters) > 1 or report.cut_short) and not (tally.failures or in_suite):
            raise InvalidError(
                f"The recipe of hunt {hunt.id} is not the only way to fail its test, so passing that proves"
                " no fix. Verify with a newer flakeboard, which runs the test in its suite too."
            )
        replay_id = hunts.add_replay(tx, hunt.id, tally, origin, now)
        passes, under_load = tally.runs - tally.failures, load or report.recipe.load
        replay = CaseReplay(replay_id, hunt.id, origin, passes, tally.failures, now, under_load)
        case = record_replay(tx, project, replay, actor, now)
    return StoredHuntResult(hunt.id, hunt.test, _analysed_case(backend, project, case))


def get_hunt(backend: Backend, project: Project, hunt_id: int) -> Hunt:
    with backend.database.read() as tx:
        return _get_hunt(tx, project, hunt_id)


def list_hunts(
    backend: Backend, project: Project, wanted: HuntFilter, limit: int, offset: int = 0
) -> list[Hunt]:
    with backend.database.read() as tx:
        return hunts.list_hunts(tx, project.id, wanted, limit, offset)


def _get_hunt(tx: Transaction, project: Project, hunt_id: int) -> Hunt:
    for hunt in hunts.list_hunts(tx, project.id, HuntFilter([hunt_id]), 1):
        return hunt
    raise NotFoundError(f"The project has no hunt {hunt_id}. Look it up in the list of hunts.")


def _find_test(tx: Transaction, project: Project, text: str, reported_as: tuple[str, str] | None) -> int:
    names = possible_names(text) | ({reported_as[1]} if reported_as else set())
    named = tests.get_names(tx, hunts.tests_named(tx, project.id, names))
    matches = [test for test, name in named.items() if (name.classname, name.name) == reported_as]
    matches = matches or [test for test, name in named.items() if is_called(name, text)]
    if not matches:
        raise NotFoundError(
            f"No upload of this project holds {text}. Upload a run with `flakeboard run` first."
        )
    survivors = set(map(tests.joins(tx, project.id).survivor, matches))
    # Of namesakes in several suites, the one with a case is the one that somebody would hunt.
    likely = set(cases.case_ids_by_test(tx, project.id, survivors)) or survivors
    if len(likely) > 1 and len({named[test].classname for test in matches}) > 1:
        raise InvalidError(f"Several tests are called {text}. Name one as CLASS::NAME.")
    return max(likely)


def _analysed_case(backend: Backend, project: Project, case_id: int | None) -> Case | None:
    if case_id is None:
        return None
    return cases_after_analysis(backend, project, [case_id])[case_id]
