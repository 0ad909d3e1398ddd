import random

import pytest

from tests.support.histories import Did, Story, steady

SPEEDS = {"quick": 0.15, "usual": 0.5, "old": 2.0}


def team(in_ci, locally, rounds=30, **local_facts):
    """Each round is a commit, tested in CI and on one of three laptops. None leaves the subject out."""
    rng = random.Random(1)

    def suite(speed, did):
        others = {name: Did(seconds=0.2 * speed * rng.lognormvariate(0, 0.1)) for name in steady(12)}
        return others | ({} if did is None else {"subject": did})

    story = Story()
    for n in range(rounds):
        host = list(SPEEDS)[n % 3]
        story.run(suite(1, in_ci(n)), commit=n)
        story.local(suite(SPEEDS[host], locally(n, host)), commit=n, host=host, **local_facts)
    return story


def found(story):
    return [(each.kind, each.side, each.hosts) for each in story.subject.divergences]


def timed(seconds, host=None):
    return Did(seconds=seconds * SPEEDS.get(host, 1))


def test_failing_in_ci_only_is_told_with_counts():
    (divergence,) = team(lambda n: "pfp"[n % 3], lambda n, host: "p").subject.divergences
    assert divergence.summary == "Failed 10 of 30 runs in CI, 0 of 30 locally."
    assert (divergence.ci.count, divergence.local.runs, len(divergence.uploads)) == (10, 30, 10)


def test_always_failing_in_ci_while_laptops_pass_is_broken_and_diverges():
    story = team(lambda n: "f", lambda n, host: "p")
    assert (story.subject.verdict, found(story)) == ("broken", [("fails", "ci", ())])


@pytest.mark.parametrize("facts", [{}, {"dirty": True}])
@pytest.mark.parametrize(("did", "kind"), [("f", "fails"), ("s", "skipped"), (None, "missing")])
@pytest.mark.parametrize("hosts", [(), ("old",)])
def test_local_runs_diverge_on_every_machine_or_on_one(hosts, did, kind, facts):
    story = team(
        lambda n: "p", lambda n, host: did if host in (hosts or SPEEDS) else timed(0.1, host), **facts
    )
    assert (story.subject.verdict, found(story)) == ("stable", [(kind, "local", hosts)])


@pytest.mark.parametrize(("did", "kind"), [("s", "skipped"), (None, "missing")])
def test_ci_may_be_the_side_that_leaves_a_test_out(did, kind):
    assert found(team(lambda n: did, lambda n, host: "p")) == [(kind, "ci", ())]


@pytest.mark.parametrize("letters", ["pfppfpp", "f", "p" * 20 + "f" * 10, "p" * 25 + "s" * 5])
def test_what_happens_on_both_sides_is_no_divergence(letters):
    assert found(team(lambda n: letters[n % len(letters)], lambda n, host: letters[n % len(letters)])) == []


def test_failures_while_editing_are_no_divergence():
    assert found(team(lambda n: "p", lambda n, host: "fp"[n % 2], dirty=True)) == []


def test_a_nightly_test_is_missing_from_neither_side():
    assert found(team(lambda n: None if n % 6 else "p", lambda n, host: None)) == []
    assert found(team(lambda n: None if n % 6 else "p", lambda n, host: "p")) == []


def test_a_test_in_one_developers_unfinished_work_is_not_missing_from_ci():
    assert found(team(lambda n: None, lambda n, host: "p" if host == "old" else None, dirty=True)) == []


@pytest.mark.parametrize("before", [None, "s", Did(seconds=0.001, assertions=1)])
def test_a_stale_checkout_does_not_diverge_from_what_came_after_it(before):
    story = Story()
    for n in range(30):
        did = before if n < 3 else Did(seconds=2, assertions=5)
        story.run(steady(12) | ({"subject": did} if did else {}), commit=n)
        story.local(steady(12) | ({"subject": before} if before else {}), commit=min(n, 1))
    assert story.analysed().divergences() == set()


def test_local_runs_of_a_few_tests_miss_nothing_and_their_first_test_pays_for_the_set_up():
    story = Story(commit="a")
    for _ in range(20):
        story.run(steady(30)).local({"steady_7": Did(seconds=4), "steady_8": "p"})
    assert story.analysed().divergences() == set()


@pytest.mark.parametrize(
    ("in_ci", "locally", "expected"),
    [
        (2, lambda host: timed(2, host), []),
        (2, lambda host: timed(2), []),  # it sleeps
        (0.02, lambda host: timed(0), []),  # too short to tell
        (2, lambda host: timed(0.02, host), [("faster", "local", ())]),
        (2, lambda host: timed(0.02 if host == "old" else 2, host), [("faster", "local", ("old",))]),
        (0.02, lambda host: timed(2, host), [("faster", "ci", ())]),
        (2, lambda host: Did(seconds=None), []),
    ],
)
def test_faster_allows_for_the_speed_of_each_machine(in_ci, locally, expected):
    assert found(team(lambda n: timed(in_ci), lambda n, host: locally(host))) == expected


@pytest.mark.parametrize("others", [0, 1])
def test_a_runner_that_rounds_or_omits_durations_makes_nothing_faster(others):
    story = Story(commit="a")
    for _ in range(20):
        story.run(steady(5, Did(seconds=1.1)) | {"subject": Did(seconds=0.4)})
        story.local(steady(5, Did(seconds=others)) | {"subject": Did(seconds=0)})
    assert story.analysed().divergences() == set()


@pytest.mark.parametrize(
    ("in_ci", "locally", "expected"),
    [
        (lambda n: 2, lambda n: 0, [("hollow", "local", ())]),
        (lambda n: 9, lambda n: 10, [("hollow", "ci", ())]),
        (lambda n: 0, lambda n: 0, []),
        (lambda n: 2, lambda n: -1, []),  # not observed
        (lambda n: 40 + n % 11, lambda n: 10 + n % 7, []),  # a polling loop
        (lambda n: 40 + n % 11, lambda n: 0, [("hollow", "local", ())]),
        (lambda n: 2 if n < 15 else 5, lambda n: 2 if n < 15 else 5, []),
    ],
)
def test_hollow_compares_a_test_with_itself(in_ci, locally, expected):
    story = team(
        lambda n: Did(seconds=None, assertions=in_ci(n)),
        lambda n, host: Did(seconds=None, assertions=locally(n)),
    )
    assert found(story) == expected


SOUND = Did(seconds=2, assertions=2)
UNSOUND = [
    (Did(seconds=2, assertions=0), "hollow"),
    (Did(seconds=0.01, assertions=2), "faster"),
    ("s", "skipped"),
]


@pytest.mark.parametrize(("did", "kind"), UNSOUND)
def test_a_divergence_ends_soon_after_its_fix(did, kind):
    assert found(team(lambda n: SOUND, lambda n, host: did)) == [(kind, "local", ())]
    assert found(team(lambda n: SOUND, lambda n, host: did if n < 26 else SOUND)) == []


@pytest.mark.parametrize(("did", "kind"), UNSOUND)
def test_a_sound_month_does_not_hide_a_divergence_that_began_lately(did, kind):
    assert found(team(lambda n: SOUND, lambda n, host: SOUND if n < 70 else did, 100)) == [
        (kind, "local", ())
    ]
    assert found(team(lambda n: SOUND if n < 70 else did, lambda n, host: SOUND, 100)) == [(kind, "ci", ())]


def test_hundreds_of_flakes_that_treat_both_sides_alike_give_no_divergence():
    rng = random.Random(1)
    story = Story(commit="a")
    for n in range(30):
        story.run({name: "fp"[rng.random() > 0.15] for name in steady(200)})
        story.local({name: "fp"[rng.random() > 0.15] for name in steady(200)}, host=f"laptop-{n % 3}")
    assert story.analysed().divergences() == set()


def test_too_little_local_data_is_said_with_the_remedy():
    findings = team(lambda n: "p", lambda n, host: "s", rounds=2).analysed()
    assert findings.divergences() == set()
    assert "2 local runs" in findings.overview.divergence_advice
    assert "flakeboard run" in findings.overview.divergence_advice
    assert team(lambda n: "p", lambda n, host: "p").analysed().overview.divergence_advice is None


@pytest.mark.parametrize(("in_ci", "locally", "sides"), [("fpp", "ppp", ["ci"]), ("ppp", "fpp", [])])
def test_dirty_trees_can_show_that_ci_fails_more_but_never_the_reverse(in_ci, locally, sides):
    story = Story()
    for n in range(60):
        story.series(in_ci[n % 3]).local({"subject": locally[n % 3]}, dirty=True)
    assert [divergence.side for divergence in story.subject.divergences] == sides


def test_retries_in_dirty_trees_show_that_a_flake_is_no_worse_in_ci():
    story = Story()
    for n in range(60):
        did = "p" if n % 3 else "fp"
        story.run({"subject": did}).local({"subject": did}, dirty=True)
    assert story.subject.divergences == ()
