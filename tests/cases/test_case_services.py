from datetime import timedelta

from flakeboard.domain.cases.case import CaseHunt, CaseReplay, Resolution, Stage
from flakeboard.domain.findings import Cause
from flakeboard.domain.origin import Env, Origin
from flakeboard.services.cases import lookup
from flakeboard.services.cases.changes import attach_hunt, record_replay
from flakeboard.services.projects import get_project
from flakeboard.services.views.board import View, report_board
from flakeboard.store.triage.case_lists import CaseFilter
from tests.support.api import START
from tests.support.cases import FIX
from tests.support.databases import recorded_queries


def attach(backend, triage, hunt, failures):
    project, test = get_project(backend, "shop"), triage.api.tests()["test_pay"]["id"]
    with backend.write(project, reanalyse=True) as tx:
        recipe = CaseHunt(hunt, test, "A hunt.", "pytest -k pay", failures, 20)
        return attach_hunt(tx, project, test, recipe, None, backend.now())


def replay(backend, recipe, passes):
    project = get_project(backend, "shop")
    with backend.write(project, reanalyse=True) as tx:
        done = CaseReplay(99, recipe, Origin(Env.LOCAL, FIX), passes, 0, backend.now())
        return record_replay(tx, project, done, None, backend.now())


def test_a_hunt_opens_and_reproduces_a_case_and_its_replay_closes_it(backend, triage):
    triage.runs("pp")

    assert triage.get(attach(backend, triage, hunt=1, failures=20))["stage"] == "reproduced"
    assert triage.claim(1)["verification"]["replays"] == {
        "hunt": 1,
        "needed": 10,
        "clean": 0,
        "without_fix": 0,
    }
    assert triage.get(replay(backend, recipe=1, passes=10))["verified"]
    events = triage.api.get("/cases/1/events")["items"]
    assert [event["hunt"] for event in events if event["kind"] == "replayed"] == [1]
    assert attach(backend, triage, hunt=2, failures=0) == 1


def test_a_hunt_that_found_nothing_moves_nothing_and_proves_nothing(backend, triage):
    triage.flake()

    assert triage.get(attach(backend, triage, hunt=1, failures=0))["stage"] == "detected"
    assert replay(backend, recipe=1, passes=100) is None


def test_the_board_takes_as_many_queries_for_many_cases_as_for_one(backend, triage):
    counts = []
    for tests in (1, 8):
        for number in range(tests):
            triage.runs("r", [f"test_{number}"])
        assert len(triage.listed()) == tests
        project = get_project(backend, "shop")
        with recorded_queries(backend) as queries:
            first = report_board(
                backend, project, CaseFilter(), View.ACTIVE, dict.fromkeys(Stage, 5)
            ).columns[0]
        assert (first.total, len(first.cases)) == (tests, min(tests, 5))
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_statistics_count_causes_and_the_time_to_a_fix(backend, triage):
    backend.now = lambda: START + timedelta(days=1)
    triage.flake("test_pay")
    triage.flake("test_ship")
    triage.claim(1)
    backend.now = lambda: START + timedelta(days=4)
    triage.edit(1, resolution=Resolution.FIXED)

    statistics = lookup.case_statistics(backend, get_project(backend, "shop"))

    assert (statistics.stages[Stage.DETECTED], statistics.causes) == (1, {Cause.ASYNC_WAIT: 1})
    assert (statistics.fixed, statistics.median_time_to_fix) == (1, timedelta(days=3))
