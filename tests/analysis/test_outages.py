import random
from datetime import timedelta

import pytest

from tests.support.histories import Did, Story, steady

REFUSED = Did("f", message="connection refused")


def calm(story, runs, tests=100, **facts):
    for _ in range(runs):
        story.run(steady(tests), **facts)
    return story


@pytest.mark.parametrize(
    ("tests", "failing", "did", "is_outage"),
    [
        (100, 12, REFUSED, True),
        (100, 12, "f", False),
        (100, 30, "f", True),
        (100, 5, REFUSED, False),
        (2000, 60, REFUSED, True),
        (6, 6, "f", True),
        (6, 4, REFUSED, True),
        (2, 2, REFUSED, False),
    ],
)
def test_an_outage_takes_many_failures_and_fewer_if_they_are_alike(tests, failing, did, is_outage):
    story = calm(Story(commit="a"), 3, tests).run(steady(tests) | steady(failing, did))
    findings = calm(story, 3, tests).analysed()
    assert len(findings.overview.outages) == is_outage
    assert len(findings.called("flaky")) == (0 if is_outage else failing)


@pytest.mark.parametrize(("error", "outages"), [("TimeoutError · at: ", 1), ("assert False · in: ", 0)])
def test_one_error_in_many_places_is_one_reason_unless_it_is_an_assertion(error, outages):
    failing = {f"steady_{number}": Did("f", message=f"{error}step({number})") for number in range(12)}
    story = calm(Story(commit="a"), 3).run(steady(100) | failing)
    summaries = [outage.summary for outage in calm(story, 3).analysed().overview.outages]
    assert summaries == ["12 of 100 tests failed, 12 of them in the same way."] * outages


def test_an_outage_is_shown_once_and_set_aside_for_passes_and_failures_alike():
    story = calm(Story(), 4).run(steady(100) | steady(40, REFUSED))
    findings = story.run(steady(100) | {"steady_99": "fp"}).analysed()
    (outage,) = findings.overview.outages
    assert outage.summary == "40 of 100 tests failed, 40 of them in the same way."
    assert findings.history.signatures[outage.signature] == "connection refused"
    hit, spared = findings["steady_0"], findings["steady_99"]
    assert (hit.verdict, hit.recent_ci, hit.flake_rate.runs, hit.flake_rate.set_aside) == (
        "stable",
        "ppppxp",
        5,
        1,
    )
    assert (spared.flake_rate.runs, spared.flake_rate.set_aside) == (5, 1)


def test_one_shard_can_die_alone_and_again():
    story = Story()
    for run in range(12):
        for shard in range(16):
            dead = shard == 3 and run % 3 == 1
            story.run(steady(10, "f" if dead else "p", f"shard_{shard}"), shard_of=run, commit=run)
    findings = story.analysed()
    assert [outage.failed for outage in findings.overview.outages] == [10] * 4
    assert findings.called("stable") == set(findings.ids)


def test_a_first_report_full_of_failures_has_nothing_to_be_unusual_against():
    assert Story().run(steady(100, REFUSED)).analysed().overview.outages == ()


def test_a_variant_in_which_much_always_fails_is_broken():
    story = Story()
    for n in range(6):
        calm(story, 3, variant="linux", commit=n)
        story.run(steady(100) | steady(40, REFUSED), variant="windows", commit=n)
    findings = story.analysed()
    assert (findings.overview.outages, len(findings.called("broken"))) == ((), 40)


def test_many_independent_flakes_are_no_outage_even_in_one_shard_and_with_one_message():
    rng = random.Random(1)
    story = Story()
    for n in range(80):
        story.run({f"shaky_{k}": REFUSED if rng.random() < 0.15 else "p" for k in range(60)}, commit=n // 4)
    findings = story.analysed()
    assert (findings.overview.outages, len(findings.called("flaky")), findings.clues()) == ((), 60, set())


@pytest.mark.parametrize("cluster", [15, 60])
def test_the_same_tests_failing_together_in_reruns_of_one_commit_are_flaky(cluster):
    story = Story(commit="a")
    for _ in range(3):
        calm(story, 40).run(steady(100) | steady(cluster, REFUSED))
    findings = story.analysed()
    assert (findings.overview.outages, len(findings.called("flaky"))) == ((), cluster)
    assert findings.clues() == {(name, "together") for name in steady(cluster)}


@pytest.mark.parametrize(
    ("cluster", "occasions", "gap", "are_outages"),
    [
        (12, 2, 20, True),
        (12, 4, 20, False),
        (40, 6, 30, True),
        (40, 19, 2, True),
        (40, 20, 12, False),
        (100, 6, 5, True),
    ],
)
def test_across_commits_a_cluster_must_be_small_or_frequent(cluster, occasions, gap, are_outages):
    story = Story()
    for _ in range(occasions):
        calm(story, gap).run(steady(100) | steady(cluster, REFUSED))
    findings = calm(story, 2).analysed()
    assert len(findings.overview.outages) == (occasions if are_outages else 0)
    assert len(findings.called("flaky")) == (0 if are_outages else cluster)


def test_a_cluster_may_fail_only_some_of_its_tests_each_time():
    rng = random.Random(1)
    story = Story(commit="a")
    for _ in range(20):
        calm(story, 9, 200).run(steady(200) | {name: REFUSED for name in steady(70) if rng.random() < 0.4})
    findings = story.analysed()
    assert (findings.overview.outages, findings.called("flaky")) == ((), set(steady(70)))


def test_an_outage_that_takes_a_cluster_down_with_it_is_still_an_outage():
    story = Story(commit="a")
    for failing in (12, 12, 60, 12, 12):
        calm(story, 15).run(steady(100) | steady(failing, REFUSED))
    findings = story.analysed()
    assert [outage.failed for outage in findings.overview.outages] == [60]
    assert findings.called("flaky") == set(steady(12))


def test_frequent_outages_that_hit_tests_at_random_stay_outages():
    rng = random.Random(1)
    story = Story(commit="a")
    for _ in range(10):
        calm(story, 4).run({name: REFUSED if rng.random() < 0.4 else "p" for name in steady(100)})
    findings = story.analysed()
    assert (len(findings.overview.outages), findings.called("flaky")) == (10, set())


@pytest.mark.parametrize(("every", "broken"), [(timedelta(minutes=10), 0), (timedelta(hours=4), 30)])
def test_a_mass_failure_that_the_default_branch_does_not_recover_from_is_a_breakage(every, broken):
    story = calm(Story(every=every), 30)
    for _ in range(4):
        story.run(steady(100) | steady(30, REFUSED))
    assert len(story.analysed().called("broken")) == broken


def test_a_persons_ruling_overrides_detection_either_way():
    story = calm(Story(commit="a"), 4).run(steady(100) | {"steady_99": "f"}, marked_outage=True)
    findings = story.run(steady(100) | steady(40, REFUSED), marked_outage=False).analysed()
    assert [(outage.failed, outage.marked) for outage in findings.overview.outages] == [(1, True)]
    assert findings.called("flaky") == set(steady(40))


@pytest.mark.parametrize(
    ("tests", "failures", "flaky"),
    [
        (100, (60,), 0),
        (100, (60, 60), 60),
        (100, (85, 85), 85),
        (200, (25, 100), 100),
        (6, (4, 4), 4),
        (20, (20, 20), 0),
    ],
)
def test_in_many_reruns_of_one_commit_a_cluster_need_come_back_only_once(tests, failures, flaky):
    story = Story(commit="a")
    for failing in failures:
        calm(story, 30, tests).run(steady(tests) | steady(failing, REFUSED))
    assert len(story.analysed().called("flaky")) == flaky


def test_a_large_cluster_is_found_in_runs_that_name_no_commit():
    story = Story(commit=None, branch=None)
    for _ in range(3):
        calm(story, 40).run(steady(100) | steady(60, REFUSED))
    assert calm(story, 1).analysed().called("flaky") == set(steady(60))


def test_a_known_cluster_may_fire_in_small_part():
    story = Story(commit="a")
    for failing in (60, 60, 12, 60):
        calm(story, 6).run(steady(100) | steady(failing, REFUSED))
    assert story.analysed().overview.outages == ()


def test_outages_stay_outages_without_commits_where_branches_show_that_the_code_changes():
    story = Story(commit=None)
    for n in range(3):
        calm(story, 40).run(steady(100), branch=f"work-{n}").run(steady(100) | steady(60, REFUSED))
    assert len(calm(story, 1).analysed().overview.outages) == 3


@pytest.mark.parametrize(
    ("linux", "windows", "outages", "broken"),
    [
        (steady(30, "f"), steady(30, "f"), 0, 30),
        (steady(30, "f"), {}, 1, 0),
        (steady(30, REFUSED), steady(30, REFUSED), 2, 0),
        (steady(100, "f"), steady(100, "f"), 2, 0),
        (steady(30, "f"), steady(60, "f") | steady(30), 2, 0),
    ],
    ids=["everywhere", "in one", "the network", "the whole suite", "other tests in each"],
)
def test_the_same_tests_failing_on_one_commit_in_every_variant_are_a_regression(
    linux, windows, outages, broken
):
    story = Story()
    for commit in range(5):
        for variant, failures in {"linux": linux, "windows": windows}.items():
            story.run(steady(100) | (failures if commit == 4 else {}), commit=commit, variant=variant)
        story.run(steady(100, prefix="other"), commit=commit, variant="docs")
    findings = story.analysed()
    assert (len(findings.overview.outages), len(findings.called("broken"))) == (outages, broken)
