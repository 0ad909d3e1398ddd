import random
from datetime import timedelta

import pytest

from flakeboard.domain.findings import Impact
from flakeboard.domain.origin import Env, Trigger
from tests.support.histories import Did, Story

NOTHING_KNOWN = {"commit": None, "branch": None, "started_at": None}


@pytest.mark.parametrize(
    ("did", "verdict"),
    [
        ("p", "stable"),
        ("s", "unknown"),
        ("f", "suspect"),
        ("fff", "suspect"),
        ("fp", "flaky"),
        (["p", "f", "p"], "flaky"),
        (["f", "f", "f"], "broken"),
        ([Did("p", variant="chromium"), Did("f", variant="webkit")], "suspect"),
    ],
)
def test_a_single_upload_is_judged_by_its_retries_and_repeats(did, verdict):
    assert Story().run({"subject": did}).subject.verdict == verdict


@pytest.mark.parametrize("facts", [{}, {"branch": "work"}, {"env": Env.LOCAL, "dirty": True}, NOTHING_KNOWN])
def test_a_pass_on_retry_proves_a_flake_wherever_it_happens(facts):
    subject = Story().series("ppp").run({"subject": "fp"}, **facts).subject
    assert subject.verdict == "flaky"
    assert subject.flake_rate.failures == 1


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ({"commit": "a"}, {"commit": "a"}, "flaky"),
        ({"commit": "a", "branch": "work"}, {"commit": "a", "branch": "work"}, "flaky"),
        ({"commit": "a", "tree": "t"}, {"commit": "b", "tree": "t"}, "flaky"),
        ({"commit": None, "run": "7"}, {"commit": None, "run": "7", "run_attempt": 2}, "flaky"),
        ({"commit": "a"}, {"commit": "b"}, "suspect"),
        ({"commit": "a", "variant": "mac"}, {"commit": "a", "variant": "linux"}, "suspect"),
        ({"commit": "a", "dirty": True}, {"commit": "a", "dirty": True}, "stable"),
        ({"commit": "a", "dirty": True, "tree": "t"}, {"commit": "a", "dirty": True, "tree": "u"}, "stable"),
        ({"commit": "a", "dirty": True, "tree": "t"}, {"commit": "b", "tree": "t"}, "flaky"),
    ],
)
def test_a_failure_and_a_pass_in_ci_prove_a_flake_only_on_the_same_code(first, second, verdict):
    assert Story().series("ppp").series("f", **first).series("p", **second).subject.verdict == verdict


def test_a_rerun_of_one_shard_proves_the_flake_and_leaves_the_other_shard_alone():
    story = Story(commit="a", run="7")
    story.run({"subject": "f"}, shard_of="first").run({"other": "p"}, shard_of="first")
    findings = story.run({"subject": "p"}, run_attempt=2).analysed()
    assert (findings["subject"].verdict, findings["other"].verdict) == ("flaky", "stable")


@pytest.mark.parametrize(
    ("letters", "verdict"), [("fp", "suspect"), ("pfffpp", "suspect"), ("pfppfp", "flaky")]
)
@pytest.mark.parametrize("tree", [{}, {"dirty": True, "tree": "t"}])
def test_one_change_of_outcome_on_a_laptop_is_only_suspect(letters, verdict, tree):
    story = Story(commit="a").series("pppp").series(letters, env=Env.LOCAL, host="laptop", **tree)
    assert story.subject.verdict == verdict


@pytest.mark.parametrize("facts", [{}, NOTHING_KNOWN, {**NOTHING_KNOWN, "env": Env.LOCAL}])
@pytest.mark.parametrize(
    ("letters", "verdict"),
    [("ppfppppppp", "suspect"), ("ppfppppfpp", "suspect"), ("pfpppfppfp", "flaky"), ("ppffffpppp", "stable")],
)
def test_without_reruns_three_separate_failures_make_a_flake(letters, verdict, facts):
    assert Story(**facts).series(letters).subject.verdict == verdict


@pytest.mark.parametrize(("mishaps", "verdict"), [(3, "suspect"), (4, "flaky")])
def test_failures_in_different_ways_need_one_occasion_more(mishaps, verdict):
    story = Story()
    for n in range(mishaps):
        story.series("ppp").run({"subject": Did("f", message=f"way {n}")})
    assert story.series("pp").subject.verdict == verdict


def test_failures_left_standing_on_branches_add_to_one_on_the_default_branch():
    story = Story()
    for n in range(12):
        story.series("pp").series("f" if n in (2, 6) else "p", branch=f"work-{n}")
    assert story.subject.verdict == "stable"
    assert story.series("fpp").subject.verdict == "flaky"


def test_a_team_that_tests_only_pull_requests_still_finds_its_flakes():
    story = Story(trigger=Trigger.PULL_REQUEST)
    for n in range(40):
        story.series("f" if n % 9 == 4 else "p", branch=f"work-{n}", pull_request=n + 1)
    subject = story.analysed(default_branch="main")["subject"]
    assert (subject.verdict, subject.flake_rate.value) == ("flaky", 0.1)


def test_a_streak_on_one_runner_while_the_others_pass_is_a_flake():
    story = Story()
    for n in range(40):
        story.series("f" if n % 3 == 0 and 10 < n < 25 else "p", host=f"runner-{n % 3}", branch=f"work-{n}")
    subject = story.series("ppppppp").subject
    assert subject.verdict == "flaky"
    assert "one runner" in subject.reason


def test_thousands_of_reruns_of_one_commit_find_rare_and_streaky_flakes():
    rng = random.Random(1)
    story = Story(every=timedelta(minutes=1), commit="a")
    for n in range(2000):
        story.run(
            {"rare": "fp"[rng.random() > 0.007], "once": "fp"[n != 900], "streak": "fp"[n < 1900], "red": "f"}
        )
    findings = story.analysed()
    assert findings.called("flaky") == {"rare", "once", "streak"}
    assert findings.called("broken") == {"red"}
    assert findings["rare"].flake_rate.low < 0.007 < findings["rare"].flake_rate.high


def test_a_test_that_turns_red_for_days_on_unchanged_code_is_no_flake():
    subject = Story(every=timedelta(days=1), commit="a").series("ppppffffff").subject
    assert (subject.verdict, subject.breakage.from_outside) == ("broken", True)
    assert "outside the code" in subject.reason


def test_the_reason_gives_counts_for_each_side():
    story = Story(commit="a").series("fpfpp").series("ppp", env=Env.LOCAL)
    assert (
        story.subject.reason
        == "Failed 2 of 5 runs in CI, 0 of 3 locally. It failed twice on code that also passed."
    )


@pytest.mark.parametrize(
    ("letters", "verdict"),
    [("p" * 20 + "f" + "p" * 20, "flaky"), ("fff" + "p" * 40, "suspect"), ("p" * 40 + "fff", "suspect")],
)
def test_among_dozens_of_local_reruns_one_failure_between_passes_is_a_flake(letters, verdict):
    assert Story(commit="a", env=Env.LOCAL).series(letters).subject.verdict == verdict


@pytest.mark.parametrize("facts", [{"branch": None}, {"env": Env.LOCAL}])
@pytest.mark.parametrize(("ways", "verdict"), [("abacad", "suspect"), ("abaaca", "flaky")])
def test_where_work_in_progress_goes_unreported_a_flake_must_mostly_fail_in_one_way(ways, verdict, facts):
    story = Story(every=timedelta(hours=12), **facts)
    for way in ways:
        story.series("ppp").run({"subject": Did("f", message=way)})
    assert story.series("pp").subject.verdict == verdict


@pytest.mark.parametrize(("dirty", "verdict"), [(None, "suspect"), (False, "flaky")])
def test_two_different_local_failures_may_be_edits_unless_the_tree_is_known_to_be_clean(dirty, verdict):
    story = Story()
    for commit in "ab":
        story.series("p", commit=commit)
        for did in (Did("f", message=commit), "p"):
            story.local({"subject": did}, commit=commit, dirty=dirty)
    assert story.subject.verdict == verdict


@pytest.mark.parametrize(("after", "verdict"), [("p" * 40, "stable"), ("", "broken")])
def test_a_regression_amid_unnamed_branches_is_no_flake(after, verdict):
    story = Story(branch=None).series("p" * 120 + "ffpfpfffpffffpfpfffpfpfpfpfpff" + after)
    assert story.subject.verdict == verdict


@pytest.mark.parametrize(("facts", "verdict"), [(NOTHING_KNOWN, "flaky"), ({}, "stable")])
def test_three_streaks_are_a_habit_where_no_commit_can_have_mended_them(facts, verdict):
    assert Story(**facts).series(("p" * 30 + "f" * 6) * 3 + "ppp").subject.verdict == verdict


def test_a_local_failure_on_code_that_passed_in_ci_points_to_the_machine():
    story = Story().series("p", commit="a").series("f", commit="a", env=Env.LOCAL, dirty=False)
    assert story.subject.reason.endswith("so look at the machine, or run it again there.")


def on_pull_request(story, number, letters, **facts):
    change = {"branch": f"work-{number}", "commit": f"change {number}", "pull_request": number}
    return story.series(letters, trigger=Trigger.PULL_REQUEST, **change, **facts)


@pytest.mark.parametrize("letters", ["fpf", "fp", ["fp"]])
def test_a_flake_that_one_pull_request_brings_charges_the_default_branch_nothing(letters):
    findings = on_pull_request(Story().series("p" * 100), 9, letters).analysed()
    subject = findings["subject"]
    assert (subject.verdict, subject.flake_rate.failures, subject.flake_rate.runs) == ("suspect", 0, 100)
    assert (subject.recent_rate, subject.impact, subject.variants) == (None, Impact(), ())
    assert {failure.standing for failure in subject.failures} == {"work_in_progress"}
    assert "on pull request 9, and 0 of 100 on main" in subject.reason
    assert not any(day.flaky_runs for day in findings.overview.days)


@pytest.mark.parametrize(("passes", "verdict"), [(30, "flaky"), (40, "suspect")])
def test_the_default_branch_must_have_passed_enough_to_blame_a_change(passes, verdict):
    assert on_pull_request(Story().series("p" * passes), 9, "fp").subject.verdict == verdict


@pytest.mark.parametrize("message", [None, "another way"])
def test_a_flake_on_a_second_pull_request_is_the_tests_own(message):
    story = on_pull_request(Story().series("p" * 100), 9, "fp")
    assert on_pull_request(story, 10, [Did("fp", message=message)]).subject.verdict == "flaky"


def test_a_change_that_brought_a_flake_counts_once_it_is_merged():
    story = on_pull_request(Story().series("p" * 100), 9, "fpf", merged_pull_requests=(9,))
    assert story.subject.verdict == "suspect"
    assert story.series("p", merged_pull_requests=(9,)).subject.verdict == "flaky"


def test_a_new_way_of_flaking_on_one_pull_request_is_no_part_of_a_known_flake():
    story = on_pull_request(Story().series(["fp", *"p" * 49] * 2), 9, [Did("fp", message="a race")] * 2)
    subject = story.subject
    assert (subject.verdict, subject.flake_rate.failures) == ("flaky", 2)
    assert [failure.standing for failure in subject.failures] == ["counted"] * 2 + ["work_in_progress"] * 2


@pytest.mark.parametrize(("letters", "failures"), [("fpfpfpfpf", 1), ("fpppppppp", 2)])
def test_a_pull_request_that_makes_a_rare_flake_far_worse_answers_for_that_itself(letters, failures):
    subject = on_pull_request(Story().series(["fp", *"p" * 40]), 9, letters).subject
    assert (subject.verdict, subject.flake_rate.failures) == ("flaky", failures)


def test_a_reason_says_so_if_it_counts_more_runs_than_there_were():
    story = Story()
    for outcome in ("p", "fp", "p"):
        story.run({"subject": [Did(outcome, variant="linux"), Did(variant="windows")]})

    assert story.subject.reason.startswith("Failed 1 of 6 runs in CI, counting each variant.")
