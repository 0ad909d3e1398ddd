import pytest

from flakeboard.domain.cases import hunts, merging
from flakeboard.domain.cases.case import CaseHunt, CaseReplay, Resolution, Stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.cases.verification.proof import Uncounted
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.significance import clean_runs_needed
from tests.support.case_projects import LAPTOP, OLD, TEN
from tests.support.cases import BRANCH_WITH_FIX, FIX, OFTEN
from tests.support.reports import sha


def test_enough_clean_runs_close_the_case_and_one_fewer_does_not(any_pace):
    any_pace.runs("pppf" * 5)
    needed = any_pace.claim().verification.needed
    assert needed == clean_runs_needed(5, 20) > 10

    any_pace.runs("p" * (needed - 1), commit=FIX)
    assert any_pace.case().stage is Stage.VERIFYING
    any_pace.runs("p", commit=FIX)

    assert (any_pace.case().resolution, any_pace.case().verified) == (Resolution.FIXED, True)
    assert any_pace.events[1][-1].text.endswith("after 5 failures in 20 runs without it.")


def test_a_fix_that_is_claimed_late_is_verified_at_once(project):
    project.runs(OFTEN)
    project.runs(TEN, commit=FIX)

    assert project.claim(fix_commit=FIX[:7]).resolution is Resolution.FIXED


def test_runs_after_the_claim_that_lack_the_fix_only_add_to_the_record(project):
    project.claimed_flake()
    project.runs("pfpp" * 5)

    case = project.case()

    assert (case.stage, case.verification.clean) == (Stage.VERIFYING, 0)
    assert (case.verification.checks[0].record.failures, case.verification.checks[0].record.runs) == (10, 30)
    assert case.verification.note.startswith(f"No run has been seen with commit {FIX[:10]}")


@pytest.mark.parametrize(
    ("marks", "how", "why"),
    [
        ("s" * 10, {}, Uncounted.SKIPPED),
        (TEN, {"assertions": 0}, Uncounted.HOLLOW),
        (TEN, {"env": Env.LOCAL}, Uncounted.OTHER_CONDITIONS),
        (TEN, {"variant": "macos"}, Uncounted.OTHER_CONDITIONS),
        ("pf" * 5, {"outage": True}, Uncounted.OUTAGE),
        ("pf" * 5, {"commit": sha("stale"), "ancestors": (OLD,), "branch": "stale"}, Uncounted.WITHOUT_FIX),
        ("pf" * 5, {"commit": OLD}, Uncounted.WITHOUT_FIX),
    ],
)
def test_some_runs_prove_nothing_either_way(project, marks, how, why):
    usual = {"variant": "linux", "assertions": 2}
    project.claimed_flake(**usual)
    project.runs("p", commit=FIX, **usual)

    project.runs(marks, **usual | {"commit": FIX} | how)

    case = project.case()
    assert (case.stage, case.verification.clean) == (Stage.VERIFYING, 1)
    assert case.verification.checks[0].uncounted == {why: 10}


def test_deleting_the_test_proves_nothing_and_the_wait_grows(project):
    soon = project.claimed_flake().verification.wait_seconds
    project.runs("-" * 30, commit=FIX)

    verification = project.case().verification

    assert verification.clean == 0
    assert verification.wait_seconds > 4 * soon


def test_a_hash_that_is_too_short_to_find_is_called_so(project):
    project.runs(OFTEN)
    project.runs(TEN, commit=FIX)

    assert "at least 7 digits" in project.claim(fix_commit=FIX[:5]).verification.note


def test_a_flake_of_one_variant_is_measured_and_verified_there(project):
    for marks in OFTEN:
        project.runs(marks, variant="windows")
        project.runs("ppp", variant="linux")

    check = project.claim().verification.checks[0]

    assert (check.record.failures, check.record.runs, str(check.record.conditions)) == (
        5,
        10,
        "in CI (windows)",
    )


def test_a_flake_of_one_runner_is_verified_on_that_runner(project):
    for marks in OFTEN:
        project.runs(marks, host="runner-1")
        project.runs("ppp", host="runner-2")
    project.claim()

    project.runs(TEN, commit=FIX, host="runner-2")
    assert project.case().verification.clean == 0
    project.runs(TEN, commit=FIX, host="runner-1")
    assert project.case().resolution is Resolution.FIXED


def test_runners_that_are_used_once_are_not_waited_for(project):
    for number, mark in enumerate(OFTEN):
        project.runs(mark, host=f"pod-{number}")
    project.claim()

    project.runs(TEN, commit=FIX, host="pod-99")

    assert project.case().resolution is Resolution.FIXED


def test_a_place_where_it_seldom_failed_cannot_prove_the_fix(project):
    project.runs(OFTEN)
    project.runs("p" * 30 + "r" + "p" * 30, **LAPTOP)
    project.claim()

    project.runs(TEN * 3, commit=FIX, **LAPTOP)

    assert project.case().verification.clean == 0


def test_failures_in_streaks_count_once_a_streak(project):
    project.runs(("p" * 25 + "r" * 8) * 4 + TEN, host="runner-1")

    check = project.claim().verification.checks[0]

    assert (check.record.failures, check.record.in_streaks) == (4, True)
    assert check.needed > 100


def test_the_long_calm_before_a_flake_began_does_not_lengthen_the_wait(project):
    project.runs("p" * 200)
    project.runs("fpp" * 8, commit=sha("culprit"))

    assert project.claim().verification.needed == clean_runs_needed(7, 23)


def test_every_parametrisation_that_failed_must_pass(project):
    project.runs({"test_pay[card]": "fpppfpppfp", "test_pay[cash]": "ppfpppfppp"})
    assert project.claim().verification.needed == clean_runs_needed(5, 10)

    project.runs({"test_pay[card]": TEN, "test_pay[cash]": "s" * 10}, commit=FIX)
    assert project.case().verification.clean == 0

    project.runs({"test_pay[card]": TEN, "test_pay[cash]": TEN}, commit=FIX)
    assert project.case().resolution is Resolution.FIXED


def test_a_merged_case_waits_for_its_rarest_flake(project):
    project.runs({"test_pay": OFTEN * 2, "test_ship": "rpppppppppppppppppp" + "r"})
    project.save(*merging.merge(project.case(1), project.case(2), project.by))

    assert project.claim().verification.needed == clean_runs_needed(2, 20)


def test_the_record_and_the_count_outlast_the_window(any_pace):
    any_pace.runs("pppf" * 5)
    needed = any_pace.claim().verification.needed

    for clean in range(needed):
        verification = any_pace.case().verification
        assert (verification.needed, verification.clean) == (needed, clean)
        any_pace.wait(days=7)
        any_pace.runs("p", commit=sha(clean) if clean else FIX)
    assert any_pace.case().resolution is Resolution.FIXED

    any_pace.wait(days=90)
    any_pace.runs("pr", commit=sha("much later"))
    assert any_pace.case().reopened == 1


def test_a_fix_can_be_claimed_after_the_last_failure_has_left_the_window(project):
    project.runs(OFTEN)
    project.keep_up()
    project.wait(days=40)
    project.runs(TEN, commit=sha("later"))

    assert project.claim().verification.needed == clean_runs_needed(5, 20)


def test_with_no_failure_on_record_no_number_of_runs_will_do(project):
    project.runs(TEN)
    project.open_by_hand()
    project.claim()

    project.runs(TEN * 3, commit=FIX)

    verification = project.case().verification
    assert (project.case().stage, verification.needed, verification.long_wait) == (
        Stage.VERIFYING,
        None,
        True,
    )


def test_a_broken_test_is_verified_in_ten_runs(project):
    project.runs(TEN * 5)
    project.runs("ffff", commit=sha("culprit"))
    project.open_by_hand(FindingKind.BROKEN)
    assert project.claim().broken

    project.runs(TEN, commit=FIX)

    assert project.case().resolution is Resolution.FIXED


def test_closing_by_hand_is_unverified_until_the_runs_are_in(project):
    project.claimed_flake()

    assert not project.edit(resolution=Resolution.FIXED).verified
    project.runs(TEN, commit=FIX)
    assert project.case().verified


def test_a_fix_that_was_proven_but_never_merged_comes_back(project):
    project.claimed_flake()
    project.runs(TEN, **BRANCH_WITH_FIX)
    project.runs("pf")
    assert project.case().resolution is Resolution.FIXED

    project.wait(days=15)
    project.runs("pf")

    case = project.case()
    assert (case.stage, case.reopened, case.fix_commit) == (Stage.FIXING, 0, FIX)


@pytest.mark.parametrize(
    ("code", "passes", "failures", "stage"),
    [
        ({"commit": FIX}, clean_runs_needed(4, 20), 0, Stage.CLOSED),
        ({"commit": sha("later"), "ancestors": (FIX,)}, 100, 0, Stage.CLOSED),
        ({"commit": FIX}, clean_runs_needed(4, 20) - 1, 0, Stage.VERIFYING),
        ({"commit": OLD, "dirty": True}, 100, 0, Stage.VERIFYING),
        ({"commit": FIX, "dirty": True}, 100, 0, Stage.VERIFYING),
        ({"commit": OLD}, 5, 1, Stage.VERIFYING),
        ({"commit": FIX, "dirty": True}, 100, 1, Stage.VERIFYING),
        ({"commit": FIX}, 100, 1, Stage.ROOT_CAUSED),
    ],
)
def test_replays_of_a_hunt_are_proof_if_they_hold_the_fix(project, code, passes, failures, stage):
    project.runs("p" * 100 + "r")
    recipe = CaseHunt(7, project.test_id("test_pay"), "Fails under load.", "", failures=4, runs=20)
    project.save(hunts.attach(project.case(), recipe, project.by))
    assert project.case().stage is Stage.REPRODUCED
    assert project.claim().verification.long_wait

    replay = CaseReplay(8, 7, Origin(Env.LOCAL, **code), passes, failures, project.now)
    project.save(hunts.replayed(project.case(), replay, project.by))

    assert project.case().stage is stage


def test_replays_prove_nothing_of_another_function_in_the_case(project):
    project.runs({"test_pay": "p" * 100 + "r", "test_ship": "p" * 101})
    project.runs({"test_pay": TEN * 2, "test_ship": OFTEN * 2})
    recipe = CaseHunt(7, project.test_id("test_pay"), "Fails under load.", "", failures=4, runs=20)
    project.save(hunts.attach(project.case(), recipe, project.by))
    project.save(*merging.merge(project.case(), project.case(2), project.by))
    project.claim()

    replay = CaseReplay(8, 7, Origin(Env.LOCAL, commit=FIX), 100, 0, project.now)
    project.save(hunts.replayed(project.case(), replay, project.by))
    assert project.case().stage is Stage.VERIFYING

    needed = project.case().verification.needed
    project.runs({"test_pay": "p" * needed, "test_ship": "p" * needed}, commit=FIX)
    assert project.case().verified


def test_a_pass_with_nothing_new_changes_nothing(project):
    project.claimed_flake()
    project.runs({"test_pay": "ppp", "test_ship": "prp"}, commit=FIX)
    assert project.keep_up()

    project.wait(hours=1)

    assert project.keep_up() == []
