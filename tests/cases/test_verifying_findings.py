"""Cases that are about a divergence or a hazard."""

import pytest

from flakeboard.domain.cases.case import Resolution, Stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.origin import Env
from tests.support.case_projects import LAPTOP, TEN
from tests.support.cases import FIX
from tests.support.reports import sha


@pytest.mark.parametrize("dirty", [False, True])
def test_a_test_that_always_failed_locally_is_verified_locally(any_pace, dirty):
    for number in range(12):
        any_pace.runs("p", commit=sha(number))
        any_pace.runs("f", commit=sha(number), dirty=dirty, **LAPTOP)
    assert any_pace.claim().kind is FindingKind.FAILS

    any_pace.runs(TEN, commit=FIX)
    any_pace.runs("p" * 9, commit=FIX, dirty=dirty, **LAPTOP)
    assert any_pace.case().verification.clean == 9

    any_pace.runs("p", commit=FIX, dirty=dirty, **LAPTOP)
    assert any_pace.case().resolution is Resolution.FIXED


def claim_hollow(project):
    project.runs(TEN, assertions=2)
    project.runs(TEN, assertions=0, **LAPTOP)
    assert project.claim().kind is FindingKind.HOLLOW


def test_a_hollow_pass_must_stay_away_for_ten_observed_runs_on_its_side(any_pace):
    claim_hollow(any_pace)

    any_pace.runs(TEN, commit=FIX, assertions=2)
    any_pace.runs(TEN, commit=FIX, **LAPTOP)
    any_pace.runs("p" * 9, commit=FIX, assertions=2, **LAPTOP)
    assert any_pace.case().verification.clean == 9

    any_pace.runs("p", commit=FIX, assertions=2, **LAPTOP)
    assert any_pace.case().resolution is Resolution.FIXED


@pytest.mark.parametrize("clean", [3, 12])
def test_a_hollow_pass_with_the_fix_is_a_relapse(any_pace, clean):
    claim_hollow(any_pace)

    any_pace.runs("p" * clean, commit=FIX, assertions=2, **LAPTOP)
    any_pace.runs("p", commit=FIX, assertions=0, **LAPTOP)

    assert any_pace.case().reopened == 1


@pytest.mark.parametrize(("kind", "mark"), [(FindingKind.SKIPPED, "s"), (FindingKind.MISSING, "-")])
def test_a_test_that_did_not_run_in_ci_must_run_there_ten_times(project, kind, mark):
    project.runs(mark * 10)
    project.runs(TEN, **LAPTOP)
    project.open_by_hand(kind, Env.CI)
    project.claim()

    project.runs(TEN, commit=FIX, **LAPTOP)
    project.runs("p" * 9, commit=FIX)
    assert project.case().verification.clean == 9

    project.runs("p", commit=FIX)
    assert project.case().resolution is Resolution.FIXED


@pytest.mark.parametrize(("typical", "stage"), [(0.001, Stage.CLOSED), (0.25, Stage.ROOT_CAUSED)])
def test_a_pass_that_was_too_fast_must_take_its_time(project, typical, stage):
    project.runs("p")
    project.open_by_hand(FindingKind.FASTER, Env.CI, typical=typical, healthy=typical * 250)
    project.claim()

    project.runs(TEN, commit=FIX)  # a quarter of a second each

    assert project.case().stage is stage


def test_a_live_write_must_stay_away_where_it_was_seen(any_pace):
    any_pace.runs("ppp", wrote=["live/state.json"], **LAPTOP)
    assert any_pace.claim().kind is FindingKind.WRITES_LIVE_STATE

    any_pace.runs(TEN, commit=FIX, wrote=[])
    any_pace.runs(TEN, commit=FIX, **LAPTOP)
    assert any_pace.case().verification.clean == 0
    any_pace.runs(TEN, commit=FIX, wrote=[], **LAPTOP)
    assert any_pace.case().resolution is Resolution.FIXED

    any_pace.runs("p", commit=FIX, wrote=["live/state.json"], **LAPTOP)
    any_pace.runs(TEN * 2, commit=FIX, wrote=[], **LAPTOP)
    assert any_pace.case().reopened == 1


def test_allowing_a_live_write_does_not_verify_its_fix(project):
    project.runs("ppp", wrote=["live/state.json"])
    project.claim()

    project.allowed.append("live/state.json")
    project.runs(TEN, commit=FIX, wrote=["live/state.json"])

    assert project.case().reopened == 1


@pytest.mark.parametrize(
    ("in_ci", "locally", "reopened"),
    [("-" * 10, "p", 1), ("-" * 9, "p", 0), ("-" * 10 + "p", "p", 0), ("-" * 10, "-", 0)],
    ids=["dropped from CI", "too early to say", "back again", "deleted"],
)
def test_a_test_that_goes_missing_again_reopens_its_case(any_pace, in_ci, locally, reopened):
    any_pace.runs("-" * 10)
    any_pace.runs(TEN, **LAPTOP)
    any_pace.open_by_hand(FindingKind.MISSING, Env.CI)
    any_pace.claim()
    any_pace.runs(TEN, commit=FIX)
    assert any_pace.case().verified

    any_pace.runs(in_ci, commit=FIX)
    any_pace.runs(locally, commit=FIX, **LAPTOP)

    assert any_pace.case().reopened == reopened
