"""Which failures after a fix refute it, and which do not."""

import pytest

from flakeboard.domain.cases.case import Resolution, Stage
from flakeboard.domain.failures.signatures import NO_DETAILS
from flakeboard.domain.significance import clean_runs_needed
from tests.support.case_projects import LAPTOP, TEN
from tests.support.cases import BRANCH_WITH_FIX, DIAGNOSIS, FIX
from tests.support.reports import sha


@pytest.mark.parametrize("relapse", ["f", "r"])
@pytest.mark.parametrize(("clean", "verified"), [(3, []), (12, ["verified"])])
def test_a_relapse_reopens_the_case_before_or_after_closing(any_pace, relapse, clean, verified):
    any_pace.claimed_flake()

    any_pace.runs("p" * clean + relapse + "pp", commit=FIX)

    case = any_pace.case()
    assert (case.stage, case.resolution, case.reopened) == (Stage.ROOT_CAUSED, None, 1)
    assert (case.hypothesis, case.fix_commit, case.verification) == (None, None, None)
    assert [(each.hypothesis, each.fix_commit) for each in case.refuted] == [(DIAGNOSIS["hypothesis"], FIX)]
    assert any_pace.history()[3:] == ["fix_seen", *verified, "relapsed"]


@pytest.mark.parametrize(("says", "reopened"), [("timed out", 1), ("disk full", 0)])
def test_a_streak_of_the_old_failure_reopens_a_case_long_closed(any_pace, says, reopened):
    any_pace.claimed_flake()
    any_pace.runs(TEN, commit=FIX)
    assert any_pace.case().verified
    any_pace.wait(days=40)

    for number, mark in enumerate("ppppfffp"):
        any_pace.runs(mark, commit=sha(number), says=says)

    assert any_pace.case().reopened == reopened


def test_the_old_failure_refutes_the_fix_wherever_it_shows(project):
    project.claimed_flake(variant="linux")

    project.runs("pr", commit=FIX, variant="macos")

    assert project.case().reopened == 1


def test_a_second_fix_is_not_refuted_by_the_relapse_of_the_first(project):
    project.claimed_flake()
    project.runs("pfpf", commit=FIX)

    project.claim(fix_commit=sha("second fix"))
    project.runs(TEN, commit=sha("second fix"))

    assert (project.case().resolution, project.case().reopened) == (Resolution.FIXED, 1)


def test_after_a_partial_fix_the_next_must_beat_the_lower_rate(project):
    project.runs("pf" * 20)
    project.claim()
    project.runs(("p" * 19 + "r") * 2, commit=FIX)

    assert project.claim(fix_commit=sha("second fix")).verification.needed == clean_runs_needed(2, 40)


def test_a_fix_that_makes_it_fail_every_time_is_refuted(project):
    project.claimed_flake()

    project.runs("f" * 6, commit=FIX)

    assert project.case().reopened == 1


def test_the_old_failure_on_unfinished_work_restarts_the_count(project):
    project.claimed_flake()
    project.runs("p" * 6, commit=FIX)

    project.runs("f", commit=FIX, dirty=True, **LAPTOP)
    project.runs("p" * 6, commit=FIX)

    assert (project.case().reopened, project.case().verification.clean) == (0, 6)


def test_a_branch_that_breaks_the_test_does_not_reopen_a_verified_fix(project):
    project.claimed_flake()
    project.runs(TEN, commit=FIX)

    project.runs("fff", **BRANCH_WITH_FIX)

    assert project.case().resolution is Resolution.FIXED


def test_a_new_signature_refutes_nothing_and_gets_its_own_case(any_pace):
    any_pace.claimed_flake()

    any_pace.runs("ppprpprppp", commit=FIX, says="disk full")
    assert (any_pace.case().stage, any_pace.case().verification.clean) == (Stage.VERIFYING, 8)
    any_pace.runs("prp", commit=FIX, says="disk full")

    assert (any_pace.case().resolution, any_pace.case().reopened) == (Resolution.FIXED, 0)
    assert any_pace.history().count("new_signature") == 1
    assert any_pace.grouping() == [["test_pay"], ["test_pay"]]
    assert any_pace.case(2).stage is Stage.DETECTED


@pytest.mark.parametrize(("clean", "reopened"), [(3, 1), (10, 0)])
def test_the_old_error_from_an_edited_line_refutes_a_fix_until_it_is_proven(any_pace, clean, reopened):
    any_pace.claimed_flake(says="TimeoutError · at: wait(1)")

    any_pace.runs("p" * clean, commit=FIX)
    any_pace.runs("r", commit=FIX, says="TimeoutError · at: wait(5)")

    assert any_pace.case().reopened == reopened


def test_each_of_a_tests_cases_answers_only_for_its_own_signature(project):
    project.claimed_flake()
    project.runs("pr" * 10, commit=FIX, says="disk full")
    project.claim(2, fix_commit=sha("second fix"))

    project.runs("pr", commit=sha("second fix"))

    assert (project.case(1).reopened, project.case(2).reopened) == (1, 0)


def test_a_failure_that_says_nothing_is_taken_for_the_old_one(project):
    project.claimed_flake()

    project.runs("pr", commit=FIX, says=NO_DETAILS)

    assert project.case().reopened == 1


def test_a_test_that_never_fails_in_the_same_words_is_refuted_by_any(project):
    for word in ("north", "south", "east", "west"):
        project.runs("pf", says=word)
    project.claim()

    project.runs("pf", commit=FIX, says="up")

    assert project.case().reopened == 1


def test_a_hardened_case_reopens_when_newer_code_fails_in_the_same_way(any_pace):
    any_pace.runs("ppfp")
    any_pace.edit(resolution=Resolution.HARDENED, tried="500 runs.", hardening="No poll is left.")

    any_pace.runs("pf")
    any_pace.runs(TEN * 8, commit=sha("hardening"))
    assert any_pace.case().resolution is Resolution.HARDENED

    any_pace.runs("r", commit=sha("later"))
    case = any_pace.case()
    assert (case.stage, case.reopened, case.refuted[0].hypothesis) == (Stage.DETECTED, 1, "No poll is left.")
