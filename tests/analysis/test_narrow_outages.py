import pytest

from tests.support.histories import Did, Findings, Story, history_of, in_shards

SUITE = [f"module_{n // 10}::test_{n}" for n in range(300)]


def run(story, victims=(), message="connection refused", **facts):
    failures = {SUITE[n]: Did("f", message=message) for n in victims}
    return story.run(dict.fromkeys(SUITE, "p") | failures, **facts)


def calm(story, runs=10):
    for _ in range(runs):
        run(story)
    return story


def spread(first):
    return range(first, 300, 40)


@pytest.mark.parametrize(
    ("victims", "is_outage"), [(spread(0), True), (range(8), False), ([0, 50, 90], False)]
)
def test_one_failure_in_many_unrelated_places_is_an_outage(victims, is_outage):
    findings = run(run(calm(Story()), victims, commit="a"), commit="a").analysed()
    assert len(findings.overview.outages) == is_outage
    assert len(findings.called("flaky")) == (0 if is_outage else len(victims))


def test_an_outage_that_spans_several_runs_is_cleared_by_running_them_again():
    story = calm(Story())
    for victims in (spread(0), ()):
        for commit in "abc":
            run(story, victims, commit=commit)
    findings = story.analysed()
    assert (len(findings.overview.outages), findings.called("stable")) == (3, set(SUITE))


@pytest.mark.parametrize(
    ("message", "strikes", "are_outages"),
    [
        ("connection refused", 1, False),
        ("connection refused", 2, True),
        ("wrong", 2, False),
        ("wrong", 3, True),
    ],
)
def test_without_reruns_it_has_to_strike_again_elsewhere(message, strikes, are_outages):
    story = calm(Story())
    for first in range(strikes):
        calm(run(story, spread(first), message), 2)
    assert len(story.analysed().overview.outages) == (strikes if are_outages else 0)


def test_striking_the_same_tests_each_time_is_flakiness():
    story = Story()
    for _ in range(3):
        run(calm(story, 5), spread(0))
    findings = calm(story, 1).analysed()
    assert (findings.overview.outages, findings.called("flaky")) == ((), {SUITE[n] for n in spread(0)})


def test_a_breakage_in_many_places_stays_a_breakage():
    findings = run(run(calm(Story()), spread(0)), spread(0)).analysed()
    assert (findings.overview.outages, len(findings.called("broken"))) == ((), 8)


def test_reruns_of_one_commit_keep_their_rare_failures():
    findings = calm(run(calm(Story(commit="a"), 20), spread(0)), 20).analysed()
    assert (findings.overview.outages, len(findings.called("flaky"))) == ((), 8)


def test_it_is_found_however_thinly_shards_divide_it():
    story = run(run(calm(Story()), range(0, 300, 41), commit="a"), commit="a")
    assert Findings(history_of(in_shards(story.parts, 8))).called("stable") == set(SUITE)
