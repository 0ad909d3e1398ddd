from datetime import timedelta

import pytest

from flakeboard.domain.analysis.project import analyse
from flakeboard.domain.history import History
from flakeboard.domain.origin import Env
from tests.support.histories import START, Did, Story


def counts(rate):
    return rate.failures, rate.runs, rate.set_aside


def test_an_empty_history_has_no_findings():
    analysis = analyse(History([], {}))
    assert (analysis.assessments, analysis.overview.ci_runs, analysis.executions([1])) == ({}, 0, {1: []})


def test_the_rate_is_of_first_attempts_and_leaves_out_skips():
    assert counts(Story().series(["ffp", "p", "s", "fp", "p"]).subject.flake_rate) == (2, 4, 0)


def test_the_rate_leaves_out_a_regression():
    story = Story().series("pfppppfppp", commit="a").series([Did("f", message="new")] * 6).series("pp")
    assert counts(story.subject.flake_rate) == (2, 12, 6)


def test_branches_that_fail_like_the_default_branch_add_to_the_sample():
    story = Story().series("pfppppfppp", commit="a")
    for n in range(10):
        story.series("f" if n % 5 == 0 else "p", branch=f"work-{n}")
    assert counts(story.subject.flake_rate) == (4, 20, 0)


def test_branches_that_break_the_test_are_left_out_with_their_passes():
    story = Story().series("pfpppppppp" * 4, commit="a")
    for n in range(15):
        story.series("fp", branch=f"work-{n}")
    assert counts(story.subject.flake_rate) == (4, 40, 30)


def test_the_trend_has_no_point_for_days_without_runs():
    story = Story(commit="a").series("fpp")
    story.now += timedelta(days=2)
    trend = story.series("pp").subject.trend
    assert [(point.start, point.failures, point.runs) for point in trend] == [
        (START, 1, 3),
        (START + timedelta(days=2), 0, 2),
    ]


def test_impact_counts_red_runs_retries_and_the_time_to_repeat_them():
    story = Story(commit="a")
    for attempts in ("p", "ffp", "f"):
        story.run({"subject": Did(attempts, seconds=10), "other": Did(seconds=50)})
    findings = story.analysed()
    impact, (day,) = findings["subject"].impact, findings.overview.days
    assert (impact.red_runs, impact.retries, impact.seconds_lost) == (1, 2, 20 + 60)
    assert (day.runs, day.flaky_runs, day.red_runs, day.seconds_lost) == (3, 2, 1, 80)


def test_in_a_run_that_was_red_anyway_a_flake_loses_only_its_own_time():
    story = Story(commit="a")
    for letter in "pf":
        story.run({"subject": Did(letter, seconds=2), "red": Did("f", seconds=50)})
    findings = story.analysed()
    (day,) = findings.overview.days
    assert (findings["subject"].impact.seconds_lost, day.seconds_lost, day.red_runs) == (2, 2, 0)
    assert findings["subject"].impact.red_runs == 0


def test_a_suspect_is_not_charged_with_a_run_that_a_broken_test_turned_red():
    story = Story().run({"subject": "p", "one": "p", "two": "p"})
    for letter in "ppppf":
        story.run({"subject": letter, "one": "f", "two": "f"})
    findings = story.analysed()
    assert [findings[name].verdict for name in ("subject", "one", "two")] == ["suspect", "broken", "broken"]
    assert [findings[name].impact.red_runs for name in ("subject", "one", "two")] == [0, 5, 5]


def test_the_time_that_flakes_lose_adds_up_to_the_projects_on_both_sides():
    story = Story(commit="a")
    for letters in ("p", "f", "fp", "p"):
        story.run(dict.fromkeys(["one", "two"], Did(letters, seconds=2)))
        story.local({"one": Did(letters, seconds=3)})
    findings = story.analysed()
    (day,) = findings.overview.days
    assert [findings[name].impact.seconds_lost for name in ("one", "two")] == [4 + 6, 4]
    assert (day.seconds_lost, sum(day.lost.amounts), len(day.lost.runs), day.runs) == (14, 14, 4, 4)


def test_branches_count_for_a_flake_that_fails_only_locally():
    story = Story()
    for n in range(60):
        story.series("p", commit=n).series("p", branch=f"work-{n}")
        story.local({"subject": "fp" if n % 2 else "p"}, commit=n)
    assert story.subject.reason.startswith("Failed 0 of 120 runs in CI, 30 of 60 locally.")


def test_a_test_that_never_failed_can_stop_running_too():
    story = Story()
    for n in range(120):
        early = {"dropped": "p"} if n < 60 else {}
        nightly = {"nightly": "p"} if n % 24 == 0 else {}
        story.run({"daily": "p", "disabled": "ps"[n >= 60], "never": "s"} | early | nightly)
    findings = story.analysed()
    assert {name for name in findings.ids if findings[name].stopped_running} == {"dropped", "disabled"}
    dropped = findings["dropped"]
    assert (dropped.verdict, dropped.last_run_at) == ("stable", story.parts[59].origin.started_at)


def test_red_ci_runs_outrank_local_failures_which_outrank_hidden_retries():
    story = Story(commit="a")
    for letter in "pfpfp":
        story.run({"in_ci": letter, "retried": letter.replace("f", "fp")}).local({"locally": letter})
    findings = story.analysed()
    assert sorted(findings.ids, key=lambda name: -findings[name].impact.score) == [
        "in_ci",
        "locally",
        "retried",
    ]


@pytest.mark.parametrize("instead", [{}, {"subject": "s"}])
def test_a_flake_that_stopped_running_has_not_recovered(instead):
    story = Story(commit="a").series("pfpfp")
    assert not story.subject.stopped_running
    for _ in range(10):
        story.run({"other": "p", **instead})
    subject = story.subject
    assert (subject.verdict, subject.stopped_running, subject.flake_rate.value) == ("flaky", True, 0.4)


@pytest.mark.parametrize(("hours_since", "stopped"), [(30, False), (100, True)])
def test_a_nightly_test_is_judged_by_its_own_rhythm(hours_since, stopped):
    story = Story()
    for hour in range(4 * 24 + 1 + hours_since):
        story.run({"subject": "fp"} if hour % 24 == 0 and hour <= 4 * 24 else {"other": "p"})
    assert story.subject.stopped_running == stopped


@pytest.mark.parametrize(("hours_since", "stopped"), [(10, False), (30, True)])
def test_a_developer_who_spends_some_hours_on_other_tests_has_not_dropped_one(hours_since, stopped):
    story = Story()
    for hour in range(5 + hours_since):
        story.local({"subject": "fp"} if hour < 5 else {"other": "p"})
    assert story.subject.stopped_running == stopped


def test_strips_keep_the_sides_apart_and_agree_with_the_executions():
    story = Story().series("p" * 40).series(["fp", "s", "f", "p"]).series("fp", env=Env.LOCAL, dirty=True)
    findings = story.analysed()
    subject, executions = findings["subject"], findings.executions("subject")
    assert (subject.recent_ci, subject.recent_local) == ("p" * 26 + "rsfp", "xp")
    assert [(each.first.name, each.last.name, each.standing) for each in executions[-6:]] == [
        ("FAILED", "PASSED", "counted"),
        ("SKIPPED", "SKIPPED", "counted"),
        ("FAILED", "FAILED", "counted"),
        ("PASSED", "PASSED", "counted"),
        ("FAILED", "FAILED", "work_in_progress"),
        ("PASSED", "PASSED", "work_in_progress"),
    ]


def test_an_execution_gathers_its_retries():
    findings = (
        Story()
        .run({"subject": Did("ffp", seconds=2, assertions=3, variant="webkit")}, variant="mac")
        .analysed()
    )
    (execution,) = findings.executions("subject")
    assert (execution.variant, execution.first.name, execution.last.name) == (
        "mac / webkit",
        "FAILED",
        "PASSED",
    )
    assert (len(execution.signatures), execution.seconds, execution.assertions) == (2, 2, 3)
