"""Cases on either side of the thresholds that no other test holds in place, and the table in the manual."""

import re
from datetime import timedelta
from pathlib import Path

import pytest

from flakeboard.domain.analysis import thresholds
from flakeboard.domain.origin import Env
from tests.support.histories import Did, Story, steady

MANUAL = Path(__file__).parents[2] / "docs/verdicts.md"
REFUSED = Did("f", message="connection refused")


def test_the_manual_lists_every_threshold_with_its_value():
    units = {"": 1, "%": 0.01, " hours": thresholds.HOUR, " day": thresholds.DAY, " days": thresholds.DAY}
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d.]+)([^|]*) \|", MANUAL.read_text(), re.MULTILINE)
    listed = {name: float(number) * units[unit] for name, number, unit in rows}
    defined = {name: value for name, value in vars(thresholds).items() if name.isupper()}
    assert listed | {"HOUR": 3600, "DAY": 86_400} == pytest.approx(defined)


@pytest.mark.parametrize(("passes", "failures"), [(300, 5), (10, 6)])
def test_a_known_flake_is_broken_after_five_failures_in_a_row_or_more(passes, failures):
    story = Story().series(["fp", *"p" * passes, *"f" * (failures - 1)])
    assert story.subject.verdict == "flaky"
    assert story.series("f").subject.verdict == "broken"


@pytest.mark.parametrize(("commits", "broken"), [(2, 0), (3, 30)])
def test_a_mass_failure_is_a_breakage_once_it_outlasts_three_commits(commits, broken):
    story = Story(every=timedelta(hours=8))
    for failing in [0] * 20 + [30] * commits:
        story.run(steady(100) | steady(failing, REFUSED))
    assert len(story.analysed().called("broken")) == broken


@pytest.mark.parametrize(("failures", "verdict"), [(3, "stable"), (4, "flaky")])
def test_a_runner_is_stuck_after_four_failures_in_a_row(failures, verdict):
    story = Story().series("p" * 30)
    for n in range(3 * failures):
        story.series("pf"[n % 3 == 0], host=f"runner-{n % 3}", branch=f"work-{n}")
    assert story.subject.verdict == verdict


@pytest.mark.parametrize(("runs", "verdict"), [(29, "suspect"), (30, "flaky")])
def test_thirty_runs_of_the_same_code_are_many_reruns(runs, verdict):
    assert Story(commit="a", env=Env.LOCAL).series("pf" + "p" * (runs - 2)).subject.verdict == verdict


@pytest.mark.parametrize(
    ("hours", "commits", "standing"),
    [(1, 65, "regression"), (1, 80, "work_in_progress"), (24, 8, "regression"), (24, 12, "work_in_progress")],
)
def test_a_branch_may_be_stale_for_three_days_or_ten_commits(hours, commits, standing):
    story = Story(every=timedelta(hours=hours)).series("ppff" + "p" * commits)
    assert story.series("f", branch="work").series("ppp").subject.failures[-1].standing == standing


@pytest.mark.parametrize(("on_main", "verdict"), [(3, "flaky"), (6, "stable")])
def test_branches_alone_prove_a_flake_only_if_the_default_branch_is_rarely_tested(on_main, verdict):
    story = Story().series("p" * on_main)
    for n in range(40):
        story.series("pf"[n % 9 == 4], branch=f"work-{n}")
    assert story.subject.verdict == verdict


@pytest.mark.parametrize(("gap", "verdict"), [(7, "suspect"), (14, "flaky")])
def test_without_branch_names_failures_must_spread_over_a_quarter_of_the_runs(gap, verdict):
    assert Story(branch=None).series((("p" * gap + "f") * 3).ljust(80, "p")).subject.verdict == verdict


@pytest.mark.parametrize(
    ("tests", "failing", "is_outage"),
    [(40, 7, False), (40, 8, True), (200, 19, False), (200, 20, True), (1000, 49, False), (1000, 50, True)],
)
def test_the_least_failures_with_one_signature_that_make_an_outage(tests, failing, is_outage):
    story = Story().run(steady(tests)).run(steady(tests) | steady(failing, REFUSED))
    assert len(story.analysed().overview.outages) == is_outage


@pytest.mark.parametrize(("shared", "outages"), [(27, 2), (35, 0)])
def test_a_cluster_overlaps_a_quarter_of_the_way_from_chance_to_complete(shared, outages):
    names, story = list(steady(400)), Story(commit="a")
    for own in (names[100:], names[200:]):
        for _ in range(15):
            story.run(steady(400))
        story.run(steady(400) | dict.fromkeys(names[:shared] + own[: 80 - shared], REFUSED))
    assert len(story.analysed().overview.outages) == outages


@pytest.mark.parametrize(("runs", "outages"), [(9, 0), (10, 1)])
def test_narrow_outages_are_looked_for_from_the_tenth_run(runs, outages):
    names, story = [f"module_{n}::test" for n in range(100)], Story(commit="a")
    for n in range(runs):
        story.run(dict.fromkeys(names, "p") | dict.fromkeys(names[: 5 * (n == 3)], REFUSED))
    assert len(story.analysed().overview.outages) == outages


@pytest.mark.parametrize(("hours", "stopped"), [(23, False), (24, True)])
def test_a_test_has_stopped_once_developers_have_left_it_for_a_day(hours, stopped):
    story = Story(env=Env.LOCAL).series(["fp"] * 5)
    for _ in range(hours):
        story.run({"other": "p"})
    assert story.subject.stopped_running == stopped


def test_the_manuals_examples_get_the_verdicts_that_it_gives():
    examples = re.findall(r"^\| `([.F]+)` \| `(\w+)`", MANUAL.read_text(), re.MULTILINE)
    judged = [(runs, Story().series(runs.replace(".", "p").lower()).subject.verdict) for runs, _ in examples]
    assert examples
    assert judged == examples
