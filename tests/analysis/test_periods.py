"""Flakes that began, stopped or keep to one variant: their recent rates, and their clues."""

import random
from datetime import timedelta

import pytest

from flakeboard.domain.origin import Env
from tests.support.histories import Story, sha, steady

NINE_IN_TWENTY = "fpfppffppfpfppfpfpfp"
EARLY = "pfppfpfppp" * 4


def test_recent_runs_weigh_most():
    # The runs weigh 1, 4/5, 4/6 and 4/7, and one more is added at 1 in 20.
    recent = Story(commit="a").series("ppfp").subject.recent_rate
    assert recent.value == pytest.approx((4 / 5 + 0.05) / (1 + 4 / 5 + 4 / 6 + 4 / 7 + 1), abs=1e-4)


def test_the_counts_beside_the_recent_rate_are_of_the_latest_thirty_runs():
    subject = Story().series("fpppp" * 20).subject
    assert (subject.recent_rate.failures, subject.recent_rate.runs, subject.onset) == (6, 30, None)


@pytest.mark.parametrize("letters", ["pppp", "ppfffpp"])
def test_there_is_no_recent_rate_without_a_counted_failure(letters):
    subject = Story().series(letters).subject
    assert (subject.recent_rate, subject.variants) == (None, ())


def test_each_variant_has_its_own_rate_and_the_worst_comes_first():
    story = Story()
    for n, letter in enumerate("fpfppfpfpp" * 3):
        for variant in ("a", "b", "c", "d", "windows"):
            story.series(letter if variant == "windows" else "p", commit=n, variant=variant)
    subject = story.subject
    worst, *others = subject.variants
    assert (worst.variant, worst.failures, worst.runs, subject.worst_variant) == ("windows", 12, 30, worst)
    assert worst.recent.value == pytest.approx(0.4, abs=0.1)
    assert [each.recent.value < 0.01 for each in others] == [True] * 4


@pytest.mark.parametrize(("before", "earlier"), [("p" * 500, 0), (("p" * 120 + "f" + "p" * 129) * 2, 2)])
def test_a_flake_that_began_lately_says_when_and_between_which_commits(before, earlier):
    story = Story().series(before + NINE_IN_TWENTY)
    subject = story.subject
    onset, recent = subject.onset, subject.recent_rate
    assert (recent.failures, recent.runs, subject.flake_rate.runs) == (9, 20, 520)
    assert recent.value == pytest.approx(0.45, abs=0.08)
    assert (onset.at, onset.before.count) == (story.parts[500].origin.started_at, earlier)
    # At this rate, the last few passes may have been luck.
    assert (onset.last_good, onset.first_bad) == (sha("commit 492"), sha("commit 500"))
    assert subject.reason.startswith(f"Failed 9 of 20 runs since 2026-03-22, and {earlier} of 500 before.")


def test_steady_flakes_neither_begin_nor_stop():
    rng, story = random.Random(1), Story()
    for _ in range(400):
        story.run({f"flake_{n}": ["p", "fp"][rng.random() < 0.02] for n in range(40)})
    findings = story.analysed()
    assert findings.called("flaky") == set(findings.ids)
    assert not any(findings[name].onset for name in findings.ids)


def test_a_flake_that_is_worse_lately_outranks_one_that_has_cost_more():
    story = Story(commit="a")
    for old, new in zip("fp" * 12 + "p" * 40, "p" * 52 + "fp" * 6, strict=True):
        story.run({"old": old, "new": new})
    old, new = (story.analysed()[name].impact for name in ("old", "new"))
    assert old.red_runs > new.red_runs
    assert old.score < new.score


@pytest.mark.parametrize(("passes", "verdict"), [(96, "flaky"), (97, "stable")])
def test_a_flake_has_stopped_after_a_hundred_passes_that_luck_does_not_explain(passes, verdict):
    subject = Story().series(EARLY + "p" * passes).subject
    assert (subject.verdict, subject.stopped_flaking) == (verdict, verdict == "stable")


@pytest.mark.parametrize("flaking", [NINE_IN_TWENTY, ["fp"] * 6], ids=["red runs", "retries"])
def test_a_flake_that_came_and_went_within_the_window_has_stopped(flaking):
    assert Story().series("p" * 300).series(flaking).series("p" * 150).subject.stopped_flaking


def test_a_flake_that_stopped_says_so_and_keeps_its_record():
    findings = Story().series(EARLY + "p" * 180).analysed()
    subject = findings["subject"]
    assert subject.reason == (
        "Failed 12 of 37 runs until 2026-03-03, and has passed all 183 since. "
        "It stopped with no recorded fix."
    )
    assert (subject.flake_rate.failures, subject.recent_rate.failures) == (12, 0)
    assert sum(day.red_runs for day in findings.overview.days) == 12


@pytest.mark.parametrize(
    ("early", "facts"),
    [
        (EARLY, {"commit": "a"}),
        (EARLY, {"commit": None, "branch": None}),
        (("p" * 40 + "f") * 3, {}),
    ],
    ids=["the same code", "perhaps the same code", "a rare flake"],
)
def test_a_long_calm_may_be_luck(early, facts):
    assert Story(**facts).series(early + "p" * 300).subject.verdict == "flaky"


@pytest.mark.parametrize("elsewhere", [{"variant": "linux"}, {"env": Env.LOCAL, "dirty": False}])
def test_passes_where_it_never_flaked_do_not_show_that_it_stopped(elsewhere):
    assert Story().series(EARLY).series("p" * 200, **elsewhere).subject.verdict == "flaky"


def test_passes_after_a_fix_neither_make_a_sticky_clue_nor_hide_the_order():
    rng, story = random.Random(1), Story(commit="a", host="runner")
    for n in range(300):
        names = ["polluter", "subject", *steady(10)]
        rng.shuffle(names)
        polluted = n < 60 and names.index("polluter") < names.index("subject")
        story.run(dict.fromkeys(names, "p") | {"subject": "pf"[polluted]})
    findings = story.analysed()
    assert findings.clues() == {("subject", "order")}
    assert findings.names(findings["subject"].clues[0].tests) == ["polluter"]


def test_hours_at_which_the_test_ran_only_early_on_are_no_clue():
    story = Story(commit="a", every=timedelta(0))
    for day in range(30):
        for hour in range(1, 5) if day < 8 else range(12, 20):
            start = story.now + timedelta(days=day, hours=hour)
            story.series("pf"[day < 8 and (day + hour) % 2], started_at=start)
    assert (story.subject.verdict, story.subject.clues) == ("flaky", ())
