import random
from datetime import timedelta, timezone

import pytest

from flakeboard.domain.analysis.project import analyse
from flakeboard.domain.origin import Env
from tests.support.histories import Did, Story, history_of, steady


def simulate(plan, runs=200, every=timedelta(minutes=170)):
    """`plan(n, rng, story)` gives each test's chance of failing in a run, and the facts of that run."""
    rng = random.Random(1)
    story = Story(every=every, commit="a")
    for n in range(runs):
        chances, facts = plan(n, rng, story)
        others = steady(6, Did(seconds=0.1 * facts.pop("slowness", 1)))
        story.run(others | {name: "fp"[rng.random() >= chance] for name, chance in chances.items()}, **facts)
    return story.analysed()


def test_pure_chance_gives_no_clue():
    def plan(n, rng, story):
        facts = {
            "host": f"r{rng.randrange(4)}",
            "variant": rng.choice("ab"),
            "slowness": rng.choice([1, 1, 3]),
        }
        return {f"flake_{k}": 0.1 for k in range(30)}, facts

    assert simulate(plan).clues() == set()


@pytest.mark.parametrize(("fact", "calm", "busy"), [("slowness", 1, 3), ("load", 0.05, 0.9)])
def test_tests_that_fail_under_load_are_not_also_said_to_fail_together(fact, calm, busy):
    def plan(n, rng, story):
        loaded = rng.random() < 0.2
        return dict.fromkeys("ab", 0.8 * loaded), {fact: busy if loaded else calm}

    assert simulate(plan).clues() == {("a", "load"), ("b", "load")}


def test_a_laptops_wandering_speed_does_not_drown_load_in_ci():
    def plan(n, rng, story):
        if n % 2:
            return {"a": n == 1}, {"env": Env.LOCAL, "slowness": rng.choice([0.5, 1, 2, 2.5])}
        loaded = n % 7 == 0
        return {"a": loaded}, {"slowness": 1 + loaded}

    (clue,) = simulate(plan, runs=60, every=timedelta(minutes=1))["a"].clues
    assert clue.summary.startswith("Failed 5 of 5 runs in CI when the other tests ran at least")


def test_a_large_runs_speed_is_measured_on_a_sample_that_stays_close_to_all_its_tests():
    rng, story = random.Random(1), Story(commit="a")
    slowdowns = [3 if n % 5 == 0 else 1 for n in range(20)]
    for slowdown in slowdowns:
        # Most tests are too quick to time, and the others vary by half from run to run.
        timed = {f"timed_{k}": Did(seconds=0.1 * slowdown * rng.lognormvariate(0, 0.4)) for k in range(400)}
        story.run(steady(600, Did(seconds=0.001)) | timed)

    assert analyse(history_of(story.parts)).slowdown.tolist() == pytest.approx(slowdowns, rel=0.12)


def test_load_is_judged_in_the_tests_own_shard():
    rng = random.Random(1)
    story = Story(commit="a")
    for n in range(80):
        slow = rng.choice([None, None, 0, 1])
        for shard in (0, 1):
            tests = steady(5 + 20 * shard, Did(seconds=0.3 if slow == shard else 0.1), f"shard_{shard}")
            story.run(tests | ({} if shard else {"subject": "fp"[slow != 0]}), shard_of=n)
    (clue,) = story.subject.clues
    assert (clue.kind, clue.within.count, clue.outside.count) == ("load", clue.within.runs, 0)


def test_a_slow_variant_is_not_load_and_its_machines_are_not_to_blame():
    def plan(n, rng, story):
        variant = rng.choice(["linux", "linux", "windows"])
        windows = variant == "windows"
        return {"a": 0.4 * windows}, {
            "variant": variant,
            "host": variant + str(n % 2),
            "slowness": 1 + 2 * windows,
        }

    (clue,) = simulate(plan)["a"].clues
    assert (clue.kind, clue.condition) == ("variant", "windows")


def test_hours_may_span_midnight():
    def plan(n, rng, story):
        return {"a": 0.8 * ((story.now + story.every).hour in (23, 0, 1))}, {}

    (clue,) = simulate(plan)["a"].clues
    assert (clue.kind, clue.condition, clue.cause) == ("time_of_day", "23:00–02:00 UTC", "time")


def test_hours_may_follow_each_machines_own_clock():
    def plan(n, rng, story):
        start = story.now.astimezone(timezone(timedelta(hours=rng.choice([-8, 1, 9]))))
        return {"a": 0.9 * (14 <= start.hour < 17)}, {"started_at": start}

    assert simulate(plan)["a"].clues[0].condition == "14:00–17:00 local time"


def test_one_bad_afternoon_is_no_time_of_day():
    findings = simulate(lambda n, rng, story: ({"a": 0.6 * (90 < n < 110)}, {}), every=timedelta(minutes=10))
    assert findings.clues() == set()


def test_a_bad_runner_is_named_with_counts():
    findings = simulate(
        lambda n, rng, story: ({"a": n % 12 == 2}, {"host": f"runner-{n % 4}"}),
        runs=100,
        every=timedelta(minutes=1),
    )
    (clue,) = findings["a"].clues
    assert clue.summary == "Failed 9 of 25 runs on runner-2, 0 of 75 on other machines."
    assert clue.experiment
    assert clue.usual_fix


def test_failing_only_in_ci_is_no_clue_about_its_runners():
    def plan(n, rng, story):
        local = n % 2
        return {"a": 0.3 * (not local)}, {"env": list(Env)[local], "host": ["runner", "laptop"][local]}

    assert simulate(plan).clues() == set()


@pytest.mark.parametrize(("host", "kinds"), [(lambda n: f"r{n % 3}", {"sticky"}), (lambda n: f"r{n}", set())])
def test_streaks_are_sticky_unless_the_runners_are_single_use(host, kinds):
    findings = simulate(lambda n, rng, story: ({"a": n % 3 == n // 67 and n % 67 > 42}, {"host": host(n)}))
    assert {kind for _, kind in findings.clues()} == kinds


def test_a_spell_of_failure_on_every_machine_is_not_sticky():
    findings = simulate(lambda n, rng, story: ({"a": n % 100 > 75}, {"host": f"r{rng.randrange(3)}"}))
    assert ("a", "sticky") not in findings.clues()


def test_tests_that_share_a_fault_name_each_other_and_no_bystander():
    def plan(n, rng, story):
        return dict.fromkeys("abc", 0.95 * (rng.random() < 0.08)) | {"bystander": 0.3}, {}

    findings = simulate(plan)
    assert findings.clues() == {(name, "together") for name in "abc"}
    assert sorted(findings.names(findings["a"].clues[0].tests)) == ["b", "c"]


def shuffled(fails, runs=20, workers=1):
    rng = random.Random(1)
    story = Story(commit="a")
    for _ in range(runs):
        names = ["subject", "polluter", *steady(30)]
        story.local(dict.fromkeys(names, "p"))
        rng.shuffle(names)
        worker = {name: rng.randrange(workers) + 1 for name in names}
        polluted = (
            names.index("polluter") < names.index("subject") and worker["polluter"] == worker["subject"]
        )
        failed = fails(polluted, rng)
        story.run(
            {name: Did("fp"[not (failed and name == "subject")], worker=worker[name]) for name in names}
        )
    return story.analysed()


@pytest.mark.parametrize(("runs", "workers"), [(20, 1), (50, 2)])
def test_shuffled_runs_name_the_test_that_came_before_every_failure(runs, workers):
    findings = shuffled(lambda polluted, rng: polluted, runs, workers)
    (clue,) = findings["subject"].clues
    assert (clue.kind, findings.names(clue.tests), clue.outside.count) == ("order", ["polluter"], 0)


def test_a_few_chance_failures_in_shuffled_runs_blame_no_bystander():
    assert shuffled(lambda polluted, rng: rng.random() < 0.2).clues() == set()


def test_a_test_added_when_the_flake_began_is_no_suspect():
    def plan(n, rng, story):
        return ({"newcomer": 0, "a": 0.4} if n > 100 else {"a": 0}), {}

    assert simulate(plan).clues() == set()


def test_a_streak_can_run_through_the_variants_of_one_machine():
    story = Story(commit="a")
    for n in range(120):
        stuck = n % 3 == 0 and 30 <= n < 54
        story.series("pf"[stuck], host=f"runner-{n % 3}", variant=f"python3.1{n // 3 % 4}")
    assert story.analysed().clues() == {("subject", "sticky")}


@pytest.mark.parametrize(("lag", "clues"), [(10, 0), (0, 2)])
def test_long_streaks_that_merely_overlap_do_not_fail_together(lag, clues):
    story = Story(commit="a")
    for n in range(200):
        story.run({"one": "pf"[50 <= n < 80], "other": "pf"[50 <= n - lag < 80]})
    assert len(story.analysed().clues()) == clues


def test_each_of_hundreds_that_fail_together_counts_its_companions_and_names_the_first():
    story, names = Story(commit="a"), [f"t{number:03}" for number in range(230)]
    for n in range(40):
        story.run(dict.fromkeys(names, "fp" if n % 5 == 0 else "p"), marked_outage=False)
    findings = story.analysed()

    (clue,) = findings["t001"].clues
    assert "in which t000 failed" in clue.summary
    assert clue.summary.endswith("likewise with t002, t003 and 226 more.")
    assert findings.names(clue.tests) == [names[0], *names[2:201]]


@pytest.mark.parametrize(("lookalikes", "found"), [(9, True), (10, False)])
def test_no_polluter_is_sought_once_ten_tests_with_the_same_failures_have_none(lookalikes, found):
    rng, story = random.Random(1), Story(commit="a")
    for _ in range(40):
        names = ["victim", "polluter", *steady(60)]
        rng.shuffle(names)
        outcome = "fp" if names.index("polluter") < names.index("victim") else "p"
        first = {f"lookalike_{number}": outcome for number in range(lookalikes)}
        story.run(first | dict.fromkeys(names, "p") | {"victim": outcome}, marked_outage=False)

    assert (("victim", "order") in story.analysed().clues()) == found
