from datetime import timedelta

import pytest

from flakeboard.domain.failures.signatures import NO_DETAILS
from flakeboard.domain.origin import Env, Trigger
from tests.support.histories import Did, Story, sha


def test_a_broken_test_names_its_last_good_and_first_bad_commit():
    subject = Story().series("pp").series("p", commit="good").series("f", commit="bad").series("ff").subject
    assert subject.verdict == "broken"
    assert (subject.breakage.last_good, subject.breakage.first_bad) == (sha("good"), sha("bad"))
    assert subject.breakage.failures == 3


@pytest.mark.parametrize(("tail", "verdict"), [("f", "suspect"), ("ff", "broken"), ("ffp", "stable")])
def test_one_failure_proves_nothing_and_a_mended_regression_is_forgotten(tail, verdict):
    assert Story().series("pppp" + tail).subject.verdict == verdict


def test_two_regressions_in_a_month_are_not_a_flake():
    assert Story().series("pppffpppppfffffppp").subject.verdict == "stable"


def test_a_new_breakage_after_a_mended_one_is_broken():
    assert Story().series("pppfffffppppppff").subject.verdict == "broken"


def test_a_pass_on_an_old_commit_does_not_mend_a_breakage():
    assert (
        Story().series("p", commit="old").series("pfff").series("p", commit="old").subject.verdict == "broken"
    )


def test_ancestors_put_commits_in_order_when_their_runs_overtook_each_other():
    story = (
        Story()
        .series("pp")
        .series("f", commit="b", ancestors=["a"])
        .series("f", commit="c", ancestors=["b", "a"])
    )
    subject = story.series("p", commit="a").subject
    assert (subject.verdict, subject.breakage.last_good) == ("broken", sha("a"))


@pytest.mark.parametrize(("failures", "verdict"), [(1, "flaky"), (3, "flaky"), (12, "broken")])
def test_a_flake_becomes_broken_once_its_streak_is_beyond_its_record(failures, verdict):
    subject = Story().series("pfppfppfpp", commit="a").series("p" + "f" * failures).subject
    assert subject.verdict == verdict


@pytest.mark.parametrize(("message", "verdict"), [("something new", "broken"), (NO_DETAILS, "flaky")])
def test_a_flake_that_keeps_failing_in_a_new_way_is_broken_sooner(message, verdict):
    story = Story().series("pfppfppfpp", commit="a").series([Did("f", message=message)] * 3)
    assert story.subject.verdict == verdict


def test_a_flake_with_a_habit_of_long_streaks_is_not_broken_by_one_more():
    subject = Story().series(("p" * 12 + "f" * 6) * 3 + "p" * 9 + "f" * 7).subject
    assert subject.verdict == "flaky"


def test_a_streak_that_a_rerun_ends_was_no_regression():
    assert Story().series("pppfff").series("fp", commit="a").subject.verdict == "flaky"


def test_a_breakage_from_outside_is_no_flake_for_having_begun_on_a_commit_that_once_passed():
    assert Story().series("pp").series("pf", commit="a").series("fffppp").subject.verdict == "stable"


@pytest.mark.parametrize("ancestors", [(), ("bad",)])
@pytest.mark.parametrize("bad_runs", [1, 2])
def test_stale_branches_that_carry_a_regression_do_not_make_it_a_flake(ancestors, bad_runs):
    story = Story().series("ppppp").series("f" * bad_runs, commit="bad")
    for n in range(5):
        story.series("p").series("f", branch=f"stale-{n}", ancestors=ancestors).series(
            "p", branch=f"fresh-{n}"
        )
    assert story.subject.verdict == ("stable" if bad_runs == 2 else "suspect")


def test_ancestors_show_a_branch_to_be_stale_however_late_it_runs():
    story = Story(every=timedelta(hours=12)).series("ppp").series("f", commit="bad").series("p" * 20)
    for n in range(3):
        story.series("f", branch=f"stale-{n}", ancestors=["bad"]).series("pp", branch=f"fresh-{n}").series(
            "p"
        )
    assert story.subject.verdict == "suspect"


def test_work_in_progress_counts_against_no_test():
    story = Story()
    for n in range(8):
        story.series("p").series("ffp", branch=f"work-{n}").series("f", branch=f"abandoned-{n}")
        story.series("fp", env=Env.LOCAL, host="laptop", dirty=True)
    subject = story.subject
    assert subject.verdict == "stable"
    assert {failure.standing for failure in subject.failures} == {"work_in_progress"}


def test_a_forks_main_and_unpushed_commits_are_not_the_default_branch():
    story = Story().series("ppp").series("fff", trigger=Trigger.PULL_REQUEST).series("pff", env=Env.LOCAL)
    assert story.subject.verdict == "stable"


@pytest.mark.parametrize("inner", [False, True])
def test_a_test_that_always_fails_in_one_variant_is_broken_there(inner):
    story = Story()
    for n in range(5):
        if inner:
            story.run({"subject": [Did("p", variant="chromium"), Did("ff", variant="webkit")]})
        else:
            story.series("p", commit=n, variant="chromium").series("f", commit=n, variant="webkit")
    subject = story.subject
    assert (subject.verdict, subject.breakage.variant) == ("broken", "webkit")
    assert {failure.standing for failure in subject.failures} == {"always_fails_here"}
    assert (subject.flake_rate.failures, subject.flake_rate.runs) == (0, 5)


def test_a_test_that_always_fails_on_one_laptop_is_stable():
    story = Story()
    for n in range(8):
        story.series("p", commit=n).series("f", commit=n, env=Env.LOCAL, host="odd")
        story.series("p", commit=n, env=Env.LOCAL, host="usual")
    assert story.subject.verdict == "stable"


def test_a_project_without_ci_can_still_be_broken():
    assert Story(env=Env.LOCAL, host="laptop").series("pppfff").subject.verdict == "broken"


@pytest.mark.parametrize(
    ("branches", "setting", "said", "expected"),
    [
        (["work", "work", "master"], None, None, "master"),
        (["develop", "develop", "main"], None, None, "develop"),
        (["next", "next", "work"], None, None, "next"),
        (["main", "main", "next"], None, "next", "next"),
        (["main", "main", "next"], "stable", "next", "stable"),
        ([None, None], None, None, None),
        ([None, "main"], None, None, "main"),
        ([None, "next", "next"], None, None, None),
        ([None, "next", "next", "next"], None, None, "next"),
    ],
)
def test_the_default_branch_is_the_setting_or_else_detected(branches, setting, said, expected):
    story = Story()
    for branch in branches:
        story.series("p", branch=branch, default_branch=said)
    assert story.analysed(setting).overview.default_branch == expected


@pytest.mark.parametrize(("later_runs", "verdict"), [(0, "broken"), (1, "suspect")])
def test_a_failure_to_collect_is_broken_only_while_it_lasts(later_runs, verdict):
    story = Story()
    story.collection_errors.add("subject")
    story.run({"other": "p"}).series("fff")
    for _ in range(later_runs):
        story.run({"other": "p"})
    assert (story.subject.verdict, story.subject.flake_rate) == (verdict, None)


def in_variants(story, strips, commits=None):
    """One run for each column of the strips, in which "-" leaves the test out."""
    for n, letters in enumerate(zip(*strips.values(), strict=True)):
        run = len(story.parts)
        for variant, letter in zip(strips, letters, strict=True):
            results = {"other": "p"} | ({} if letter == "-" else {"subject": letter})
            story.run(results, variant=variant, commit=commits[n] if commits else n, shard_of=run)
    return story


@pytest.mark.parametrize(
    ("letters", "commits", "verdict"),
    [
        ("ppppfffppp", "abcdddddef", "stable"),  # it healed by itself
        ("ppppfffppp", "abcddddefg", "stable"),
        ("ppppfppp", "abcddefg", "stable"),
        ("ppppfff", "abcdddd", "broken"),
    ],
)
def test_unchanged_code_that_starts_to_fail_in_every_variant_was_broken_from_outside(
    letters, commits, verdict
):
    subject = in_variants(Story(), dict.fromkeys(["linux", "mac", "windows"], letters), commits).subject
    assert (subject.verdict, subject.flake_rate.failures) == (verdict, 0)
    assert "outside the code" in subject.reason


def test_a_variant_that_has_not_run_since_does_not_hide_a_breakage_from_outside():
    story = in_variants(Story(), {"linux": "ppff", "mac": "ppff", "nightly": "pp--"}, "abbb")
    assert story.subject.breakage.from_outside


def test_one_run_that_fails_in_every_variant_and_passes_when_run_again_is_a_flake():
    story = in_variants(Story(), dict.fromkeys(["linux", "mac", "windows"], "pppfp"), "abccc")
    assert story.subject.verdict == "flaky"


@pytest.mark.parametrize(
    ("failures", "hours", "verdict"), [(3, 3, "broken"), (3, 2, "flaky"), (2, 24, "flaky")]
)
def test_in_one_variant_a_breakage_from_outside_has_to_last(failures, hours, verdict):
    story = Story(every=timedelta(hours=hours), commit="a").series("ppp" + "f" * failures)
    assert story.subject.verdict == verdict


def test_a_breakage_from_outside_covers_the_old_checkouts_that_it_broke():
    story = Story(every=timedelta(hours=4)).series("p", commit="old").series("p", branch="work", commit="w")
    story.series("pfff", commit="a").series("f", branch="work", commit="w", ancestors=["old"])
    assert story.series("pp").subject.verdict == "stable"


@pytest.mark.parametrize(("other", "verdict"), [("f", "broken"), ("p", "suspect")])
def test_one_run_is_enough_where_it_fails_in_every_variant(other, verdict):
    story = in_variants(Story(), {"linux": "pppf", "mac": "pppf", "windows": "ppp" + other})
    assert story.subject.verdict == verdict


@pytest.mark.parametrize(
    ("since", "verdict"), [("-" * 4, "broken"), ("-" * 5, "stable"), ("sssss", "stable")]
)
def test_a_test_is_not_broken_in_a_variant_that_no_longer_runs_it(since, verdict):
    story = in_variants(Story(), {"x86": "p" * (8 + len(since)), "arm64": "pppppfff" + since})
    subject = story.subject
    assert (subject.verdict, subject.stopped_running) == (verdict, False)
    assert subject.reason.startswith("It no longer runs on arm64.") == (verdict == "stable")
    assert subject.stopped_variants == (("arm64",) if verdict == "stable" else ())


def test_a_test_is_not_broken_in_a_variant_that_is_gone():
    story = in_variants(Story(), {"x86": "p" * 8, "arm64": "pppppfff"}).series("p" * 8, variant="x86")
    assert (story.subject.verdict, story.subject.stopped_variants) == ("stable", ("arm64",))


def test_a_variant_still_runs_a_test_whose_result_it_has_cached():
    story = in_variants(Story(), {"x86": "p" * 20, "arm64": "pfpfpfpp" + "c" * 12})
    assert (story.subject.stopped_variants, len(story.subject.variants)) == ((), 2)


def test_a_nightly_test_stays_broken_through_the_day():
    story = in_variants(Story(), {"linux": "".join(letter + "-" * 20 for letter in "ppff")})
    assert story.subject.verdict == "broken"


@pytest.mark.parametrize(
    ("breakages", "passes", "verdict"),
    [(3, 1, "flaky"), (2, 1, "suspect"), (2, 70, "stable"), (1, 6, "suspect"), (1, 7, "stable")],
)
def test_a_test_that_keeps_breaking_is_not_mended_until_it_mostly_passes(breakages, passes, verdict):
    assert Story().series(("p" + "f" * 30) * breakages + "p" * passes).subject.verdict == verdict


def test_a_test_that_nearly_always_failed_in_one_variant_is_not_stable():
    subject = in_variants(Story(), {"linux": "p" * 94, "arm64": "f" * 90 + "p" * 4}).subject
    assert (subject.verdict, subject.recent_rate) == ("suspect", None)
    assert subject.reason.startswith("Failed 90 of 94 runs in arm64. It has passed since")


def test_a_breakage_from_outside_that_ends_by_itself_is_one_in_every_variant():
    story = Story(every=timedelta(hours=4))
    in_variants(story, dict.fromkeys(["linux", "mac", "windows"], "ppffffpp"), "abbbbbbb")
    assert story.subject.reason.endswith("count: 12 times in a breakage from outside the code, now over.")


@pytest.mark.parametrize(("failures", "verdict"), [(6, "flaky"), (12, "broken"), (23, "broken")])
def test_a_long_breakage_after_several_short_ones_is_broken(failures, verdict):
    assert Story().series(("p" * 15 + "fff") * 4 + "p" * 15 + "f" * failures).subject.verdict == verdict


@pytest.mark.parametrize("branch", ["main", "work"])
@pytest.mark.parametrize(
    ("letters", "verdict"), [("p" * 20 + "f" * 5, "broken"), ("pfppppfppppfpppppp", "flaky")]
)
def test_verdicts_stand_when_a_team_starts_to_name_its_branches(letters, verdict, branch):
    story = Story().series(letters, branch=None)
    assert story.subject.verdict == verdict
    assert story.run({"other": "p"}, branch=branch).subject.verdict == verdict


def test_the_first_branch_that_is_named_does_not_mend_the_default_one():
    assert Story().series("pppfff", branch=None).series("p", branch="work").subject.verdict == "broken"


def test_once_the_default_branch_is_named_a_commit_with_no_branch_is_not_on_it():
    assert Story().series("ppp").series("fff", branch=None).subject.verdict == "stable"
