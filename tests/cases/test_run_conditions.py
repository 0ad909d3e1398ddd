"""A fix for a flake that needs load or certain hours is proven only by runs that have them."""

from datetime import timedelta, timezone

import pytest

from flakeboard.domain.cases.case import CaseHunt, CaseReplay, Stage
from flakeboard.domain.cases.hunts import attach, replayed
from flakeboard.domain.cases.verification.proof import Uncounted
from flakeboard.domain.findings import ClueKind, RunCondition
from flakeboard.domain.origin import Env, Origin
from tests.support.api import START
from tests.support.case_projects import TEN
from tests.support.cases import FIX

SLOW, BUSY = {"seconds": 1.0}, {"load": 0.9}


def claim_a_load_flake(project, loaded):
    for _ in range(8):
        project.runs("fp", **loaded)
        project.runs("ppppp", load=0.0)
    assert project.case().summary.clue_kind is ClueKind.LOAD
    return project.claim()


def wait_until(project, hour):
    project.wait(hours=(hour - project.now.hour - 1) % 24 + 1, minutes=-project.now.minute)


def claim_an_afternoon_flake(project):
    for _ in range(10):
        for hour, marks in ((3, "pp"), (9, "ppp"), (15, "fpf"), (21, "pp")):
            wait_until(project, hour)
            project.runs(marks)
    assert project.case().summary.clue_kind is ClueKind.TIME_OF_DAY
    return project.claim()


def replay(project, **facts):
    hunt = CaseHunt(1, project.test_id("test_pay"), "It fails.", "", 6, 6)
    project.save(attach(project.case(), hunt, project.by))
    number = len(project.case().replays) + 1
    passes = CaseReplay(number, 1, Origin(Env.LOCAL, commit=FIX), 10, 0, project.now, **facts)
    project.save(replayed(project.case(), passes, project.by))
    return project.case()


@pytest.mark.parametrize("days", [0, 40])
@pytest.mark.parametrize("loaded", [SLOW, BUSY], ids=["slow", "busy"])
def test_idle_runs_prove_nothing_of_a_load_flake(project, loaded, days):
    claim_a_load_flake(project, loaded)
    project.wait(days=days)

    project.runs(TEN * 6, commit=FIX, load=0.0)
    check = project.case().verification.checks[0]
    assert (check.clean, check.uncounted) == (0, {Uncounted.WITHOUT_LOAD: 60})
    assert (check.record.failures, check.record.runs) == (8, 16)

    project.runs(TEN, commit=FIX, **loaded)
    assert project.case().verified


def test_runs_at_other_hours_prove_nothing_of_an_afternoon_flake(project):
    claim_an_afternoon_flake(project)

    wait_until(project, 0)
    project.runs(TEN * 3, commit=FIX)
    assert project.case().verification.note == (
        "0 of 10 clean runs in CI, started between 15:00 and 16:00 UTC. Not counted: 30 at other hours."
    )

    for _ in range(2):
        wait_until(project, 15)
        project.runs("ppppp", commit=FIX)
    assert project.case().verified


def test_a_failure_refutes_the_fix_under_any_load(project):
    claim_a_load_flake(project, BUSY)
    project.runs("r", commit=FIX, load=0.0)

    assert project.case().reopened == 1


def test_replays_prove_the_fix_of_a_load_flake_only_under_load(project):
    claim_a_load_flake(project, SLOW)

    idle = replay(project)
    assert (idle.stage, idle.verification.replays.other_conditions) == (Stage.VERIFYING, 10)
    assert idle.verification.note.endswith("they must be run with `--verify --load`.")
    assert replay(project, under_load=True).verified


def test_replays_prove_the_fix_of_an_afternoon_flake_only_in_the_afternoon(project):
    claim_an_afternoon_flake(project)

    assert replay(project).stage is Stage.VERIFYING
    wait_until(project, 15)
    assert replay(project).verified


def test_hours_are_read_on_the_clock_that_the_clue_names():
    start = START.replace(hour=12).astimezone(timezone(timedelta(hours=11)))
    night, origin = (23, 0, 1), Origin(Env.CI, started_at=start)

    assert RunCondition(hours=night, local_time=True).met_by(origin, None)
    assert not RunCondition(hours=night).met_by(origin, None)
    assert not RunCondition(hours=night).met_by(Origin(Env.CI), None)
    assert str(RunCondition(hours=night)) == "started between 23:00 and 02:00 UTC"
