"""A test that a run holds without executing it, and one that runs no longer hold."""

from datetime import timedelta

import pytest

from tests.support.histories import Did, Story, steady


@pytest.mark.parametrize("before", ["ppppp", "pfpfp"])
@pytest.mark.parametrize(("instead", "stopped"), [({"subject": "c"}, False), ({}, True)])
def test_a_cached_test_has_not_stopped_running(before, instead, stopped):
    story = Story(commit="a").series(before)
    for _ in range(20):
        story.run({"other": "p", **instead})
    assert story.subject.stopped_running == stopped


def test_a_test_can_stop_running_after_it_was_cached():
    story = Story().series("p" + "c" * 10)
    for _ in range(10):
        story.run({"other": "p"})
    assert (story.subject.stopped_running, story.subject.last_run_at) == (
        True,
        story.parts[0].origin.started_at,
    )


def test_cached_results_add_nothing_to_rates_streaks_or_impact():
    plain, cached = (Story(commit="a").series(letters).subject for letters in ("pfpfp", "pccfccpcfcccp"))
    assert (cached.verdict, cached.flake_rate, cached.impact) == ("flaky", plain.flake_rate, plain.impact)
    assert Story().series("pppfccccc").subject.verdict == "suspect"


@pytest.mark.parametrize("letters", ["cccccc", "sscccccccc"])
def test_a_test_seen_only_as_cached_is_not_judged_and_says_why(letters):
    subject = Story().series(letters).subject
    assert (subject.verdict, subject.stopped_running) == ("unknown", False)
    assert "A cache restored its result" in subject.reason


@pytest.mark.parametrize("side", ["ci", "local"])
def test_a_cached_test_is_not_missing_and_its_run_is_of_the_whole_suite(side):
    story = Story()
    for n in range(15):
        cached, whole = (
            steady(20, "c") | {"never_ran": "c", "fresh": "p"},
            steady(20) | {"absent": "p", "fresh": "p"},
        )
        story.run(cached if side == "ci" else whole, commit=n)
        story.local(whole if side == "ci" else cached, commit=n)
    assert story.analysed().divergences() == {("absent", "missing", side)}


def test_names_that_are_new_in_every_run_get_no_assessment():
    story = Story(every=timedelta(hours=4))
    for n in range(30):
        for variant in "abc":
            story.run(steady(20) | steady(5, prefix=f"run {n}"), shard_of=n, commit=n, variant=variant)
        story.local(steady(20) | steady(5, prefix=f"local {n}"), commit=n, shard_of=f"local {n}")
    assert story.analysed().analysis.assessments == {}


def test_runs_that_executed_nothing_are_no_side_to_compare():
    story = Story()
    for n in range(12):
        story.run(steady(5), commit=n).local(steady(5, "c"), commit=n)
    advice = story.analysed().overview.divergence_advice
    assert advice.startswith("No local runs yet, apart from 12 in which a cache restored every result;")
    assert advice.endswith("without the cache.")


@pytest.mark.parametrize(("later", "found"), [("p", {("absent", "missing", "local")}), ("c", set())])
def test_runs_that_executed_nothing_do_not_show_a_test_to_be_missing(later, found):
    story = Story()
    for n in range(15):
        story.run(steady(20) | {"absent": "p"}, commit=n)
        story.local(steady(1) if n < 3 else steady(20, later), commit=n)
    assert story.analysed().divergences() == found


def test_runs_that_executed_nothing_do_not_hide_a_divergence():
    story = Story()
    for n in range(24):
        story.run(steady(20) | {"subject": Did(seconds=2)}, commit=n)
        story.local(steady(20) | {"subject": Did(seconds=0.01)} if n < 12 else steady(21, "c"), commit=n)
    assert ("subject", "faster", "local") in story.analysed().divergences()


@pytest.mark.parametrize(("on_linux", "found"), [("s", {("subject", "skipped", "ci")}), ("c", set())])
def test_a_run_has_not_skipped_a_test_that_another_of_its_variants_has_cached(on_linux, found):
    story = Story()
    for n in range(15):
        for variant, did in (("linux", on_linux), ("windows", "s")):
            story.run(steady(5) | {"subject": did}, commit=n, variant=variant, shard_of=f"run {n}")
        story.local(steady(5) | {"subject": "p"}, commit=n)
    assert story.analysed().divergences() == found
