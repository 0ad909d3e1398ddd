"""What a verified fix does to the verdicts of its tests."""

import pytest

from flakeboard.domain.cases.case import Resolution
from flakeboard.domain.cases.verification.recovery import recovered
from flakeboard.domain.findings import Verdict
from flakeboard.services.projects import get_project
from flakeboard.services.renames import join_tests
from tests.support.case_projects import LAPTOP, OLD, TEN
from tests.support.cases import FIX, OFTEN
from tests.support.reports import sha


def assessment(project, name="test_pay"):
    project.keep_up()
    survey, test = project.survey(), project.test_id(name)
    return recovered(project.stored.values(), survey).get(test) or survey.assessment(test)


def fix_a_flake(project, **origin):
    project.claimed_flake()
    project.runs(TEN, commit=FIX, **origin)
    assert project.case().verified


def test_a_test_recovers_with_the_run_that_verifies_its_fix(any_pace):
    any_pace.claimed_flake()
    any_pace.runs("p" * 9, commit=FIX)
    assert assessment(any_pace).verdict is Verdict.FLAKY

    any_pace.runs("ppp", commit=FIX)

    after = assessment(any_pace)
    assert (after.verdict, after.flake_rate.failures, after.flake_rate.runs) == (Verdict.STABLE, 0, 12)
    assert after.reason == (
        f"Recovered since commit {FIX[:10]}, which case 1 verified after 10 clean runs. "
        "Passed 12 times with the fix."
    )


@pytest.mark.parametrize(("says", "reopened"), [("timed out", 1), ("disk full", 0)])
def test_a_failure_with_the_fix_ends_the_recovery(any_pace, says, reopened):
    fix_a_flake(any_pace)

    any_pace.runs("fp", commit=FIX, says=says)

    assert (assessment(any_pace).verdict, any_pace.case().reopened) == (Verdict.FLAKY, reopened)


def test_a_stale_branch_is_mentioned_and_changes_nothing(project):
    fix_a_flake(project)

    project.runs("fp", commit=sha("stale"), ancestors=(OLD,), branch="stale")

    assert assessment(project).verdict is Verdict.STABLE
    assert assessment(project).reason.endswith("Failed once since on code that is not known to hold it.")


def test_a_fix_that_is_proven_on_its_branch_counts_once_it_is_merged(project):
    fix_a_flake(project, branch="fix")
    assert assessment(project).verdict is Verdict.FLAKY

    project.runs("p", commit=sha("merge"), ancestors=(FIX,))

    assert assessment(project).verdict is Verdict.STABLE


def test_a_fix_that_is_closed_by_hand_proves_no_recovery(project):
    project.claimed_flake()
    project.runs("ppp", commit=FIX)

    project.edit(resolution=Resolution.FIXED)

    assert assessment(project).verdict is Verdict.FLAKY


def test_a_divergence_ends_with_its_fix(project):
    project.runs(TEN * 5, assertions=2)
    project.runs(TEN * 5, assertions=0, **LAPTOP)
    project.claim()

    project.runs(TEN, commit=FIX, assertions=2, **LAPTOP)

    assert project.case().verified
    assert assessment(project).divergences == ()


def test_a_recovered_test_leaves_the_flakes_until_its_fix_is_given_up(triage, api):
    case = triage.flake()["id"]
    triage.claim(case)
    triage.runs(TEN, commit=FIX)
    assert api.tests(verdict="flaky") == {}
    assert api.tests()["test_pay"]["reason"].startswith("Recovered")

    triage.edit(case, resolution="accepted", reason="The fix was reverted.")

    assert list(api.tests(verdict="flaky")) == ["test_pay"]


def test_a_rename_that_is_joined_during_a_pass_opens_no_second_case(triage, api, backend, monkeypatch):
    triage.runs(OFTEN)
    triage.runs("p", ["test_payment"])
    ids = {name: test["id"] for name, test in api.tests().items()}

    def join_meanwhile(history):
        join_tests(backend, get_project(backend, "shop"), old=ids["test_pay"], new=ids["test_payment"])
        return []

    with monkeypatch.context() as patch:
        patch.setattr("flakeboard.services.analysis.passes.suggest_renames", join_meanwhile)
        triage.runs("p", ["test_payment"])
        api.tests()

    assert triage.listed() == [1]
    assert triage.case_of("test_payment")["id"] == 1
