"""A hunt's decisions, on simulated suites whose truth is known."""

from collections import Counter

import pytest

from flakeboard.domain.hunts.recipe import ALONE, EnvironmentChange, Recipe, file_of
from flakeboard.domain.hunts.result import Experiment, HuntFinding
from tests.support.simulated_suite import node, simulate

SEEDS = range(20)
EARLY, LATE, CLEANER = node(3), node(37), node(38)


def findings(fails, seeds=SEEDS, **world):
    conclusions = (simulate(fails, seed, **world)[0] for seed in seeds)
    return Counter((found.finding, found.polluter or found.needs) for found in conclusions)


def last_of(history, *names):
    return next((name for name in reversed(history) if name in names), None)


@pytest.mark.parametrize("polluter", [0, 499, 501, 1999])
def test_a_polluter_is_found_wherever_it_stands_among_thousands(polluter):
    found, runner = simulate(lambda p: node(polluter) in p.ran, size=2000, victim=500)
    assert (found.finding, found.polluter) == (HuntFinding.ORDER, node(polluter))
    assert found.recipe == Recipe(before=(node(polluter),))
    assert runner.adapter.elapsed() < runner.budget / 3


def test_a_polluter_is_found_when_every_other_test_cleans_up_after_it():
    assert findings(lambda p: p.ran[-1:] == [node(700)], range(3), size=1000) == {("order", node(700)): 3}


def test_a_polluter_is_found_when_an_earlier_run_of_the_victim_would_hide_it():
    def fails(p):
        return LATE in p.ran and node(20) not in p.ran

    assert findings(fails) == {("order", LATE): 20}


def test_a_polluter_that_works_half_the_time_is_named_without_bystanders():
    for seed in SEEDS:
        found, _ = simulate(lambda p: LATE in p.ran and p.chance(0.5), seed)
        assert found.recipe == Recipe(before=(LATE,))


def test_a_polluter_comes_before_a_weakness_that_only_the_hunt_provokes():
    assert findings(lambda p: LATE in p.ran or p.recipe.load) == {("order", LATE): 20}


def test_two_tests_that_are_needed_together_are_both_named():
    found, _ = simulate(lambda p: {node(3), node(870)} <= set(p.ran), size=1000)
    assert set(found.recipe.before) == {node(3), node(870)}
    assert found.polluter == found.recipe.before[-1]
    assert "No single one" in found.summary


def test_harm_done_by_an_import_is_blamed_on_the_file_and_none_of_its_tests():
    found, _ = simulate(lambda p: file_of(LATE) in p.imported)
    assert (found.polluter, found.recipe) == (file_of(LATE), Recipe(imports=(file_of(LATE),)))


def test_a_test_that_cannot_run_twice_in_a_process_blames_nobody():
    assert findings(lambda p: node(20) in p.ran, range(3)) == {("not_reproduced", None): 3}


@pytest.mark.parametrize("setter", [EARLY, LATE])
def test_a_test_that_passes_only_after_another_names_it(setter):
    found, _ = simulate(lambda p: setter not in p.ran)
    assert (found.finding, found.needs, found.polluter) == (HuntFinding.NEEDS_OTHER_TEST, setter, None)
    assert found.recipe == ALONE


def test_a_certain_failure_is_told_early():
    found, runner = simulate(lambda p: True)
    assert found.finding is HuntFinding.ALWAYS_FAILS
    assert runner.adapter.elapsed() < 20


@pytest.mark.parametrize("rate", [0.15, 0.5])
def test_a_random_failure_convicts_nobody(rate):
    assert findings(lambda p: p.chance(rate), range(300)) == {("fails_alone", None): 300}


def test_a_rare_failure_is_not_blamed_on_a_condition():
    seen = findings(lambda p: p.chance(0.01), range(150))
    assert set(seen) == {("fails_alone", None), ("not_reproduced", None)}
    assert seen["fails_alone", None] > 110


@pytest.mark.parametrize(("loaded", "idle"), [(1, 0), (0.5, 0), (1, 0.05)])
def test_load_is_recognised(loaded, idle):
    assert findings(lambda p: p.chance(loaded if p.recipe.load else idle)) == {("load", None): 20}


@pytest.mark.parametrize("change", EnvironmentChange)
def test_the_change_of_environment_that_matters_is_named(change):
    found, _ = simulate(lambda p: change in p.recipe.environment)
    assert (found.finding, found.recipe) == (HuntFinding.ENVIRONMENT, Recipe(environment=(change,)))


def test_a_failure_that_goes_away_in_another_environment_is_put_down_to_this_one():
    found, _ = simulate(lambda p: EnvironmentChange.TIME_ZONE_WEST not in p.recipe.environment)
    assert (found.finding, found.recipe) == (HuntFinding.ENVIRONMENT, ALONE)


def test_chance_that_comes_from_the_hash_seed_is_pinned_to_a_seed():
    found, _ = simulate(lambda p: p.hash_seed % 3 == 0)
    assert found.finding is HuntFinding.ENVIRONMENT
    assert found.recipe.hash_seed % 3 == 0


def test_a_file_left_for_good_convicts_its_writer_when_the_victim_was_seen_to_use_it():
    found, _ = simulate(lambda p: LATE in p.ever, shared={LATE: ("state.json",)})
    assert (found.finding, found.polluter) == (HuntFinding.ORDER, LATE)
    assert "state.json" in found.summary


def test_lasting_state_with_no_witness_is_only_a_suspicion():
    found, runner = simulate(lambda p: LATE in p.ever)
    assert (found.finding, found.polluter) == (HuntFinding.CANNOT_TELL, None)
    assert found.recipe is None
    assert LATE in runner.notes[0]


@pytest.mark.parametrize("earlier", [(), (LATE,)])
def test_a_file_left_in_home_is_confirmed_in_empty_homes(earlier):
    assert findings(lambda p: LATE in p.in_home, earlier=earlier) == {("order", LATE): 20}


def test_lasting_state_is_confirmed_with_the_test_that_cleans_it():
    assert findings(lambda p: last_of(p.ever, LATE, CLEANER) == LATE) == {("order", LATE): 20}


def test_a_server_that_breaks_after_so_many_requests_convicts_nobody():
    for requests in range(1, 120):
        found, _ = simulate(lambda p, n=requests: p.ever.count(node(20)) >= n)
        assert found.finding is HuntFinding.CANNOT_TELL, requests


def test_a_sound_test_states_the_rate_that_was_ruled_out():
    found, runner = simulate(lambda p: False)
    assert (found.finding, found.recipe) == (HuntFinding.NOT_REPRODUCED, None)
    assert (1 - found.ruled_out) ** len(runner.alone) == pytest.approx(0.05)


def test_a_suite_far_slower_than_the_budget_still_gets_every_experiment():
    _, runner = simulate(lambda p: False, size=3000, victim=1500, each=0.5, start_up=2)
    unused = {Experiment.BISECTION, Experiment.CONFIRMATION, Experiment.CONTROL, Experiment.REPLAY}
    unused |= {Experiment.LEAKS, Experiment.VICTIMS}
    assert {name for name, tally in runner.by_experiment.items() if tally.runs} == set(Experiment) - unused
    assert "--budget" in runner.notes[-1]


def test_a_suspect_that_there_was_no_time_to_confirm_is_a_lead_and_no_polluter():
    found, _ = simulate(lambda p: LATE in p.ran, start_up=40)
    assert (found.finding, found.polluter) == (HuntFinding.NOT_REPRODUCED, None)
    assert found.lead == Recipe(before=(LATE,))
    assert found.summary.startswith(f"Failed 2 of 2 runs after {LATE}")


def test_three_clean_pairs_name_the_polluter_when_time_runs_out_and_say_so():
    found, runner = simulate(lambda p: LATE in p.ran, start_up=24)
    assert (found.finding, found.polluter) == (HuntFinding.ORDER, LATE)
    assert "3 pairs" in runner.notes[0]


@pytest.mark.parametrize("rate", [0.15, 0.5])
def test_haste_seldom_convicts_a_bystander(rate):
    seen = findings(lambda p: p.chance(rate), range(500), start_up=20)
    assert sum(times for (_, blamed), times in seen.items() if blamed) <= 2


def test_a_slow_start_is_paid_for_fewer_times():
    _, runner = simulate(lambda p: LATE in p.ran, start_up=6)
    assert sum(tally.runs for tally in runner.by_experiment.values()) == 16
