"""Finding every polluter and victim, and verifying a fix of them all, on simulated suites."""

from random import Random

import pytest

from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.pollution import find_extent
from flakeboard.domain.hunts.recipe import Recipe, file_of
from flakeboard.domain.hunts.replay import verify
from flakeboard.domain.hunts.result import Experiment, Tally
from tests.support.simulated_suite import SimulatedSuite, node, simulate

VICTIM = node(20)
SEVEN = {node(n) for n in (0, 19, 21, 22, 150, 151, 399)}


def extent_of(fails, seed=0, **world):
    found, runner = simulate(fails, seed, **world)
    return find_extent(runner, found.culprits), runner


def polluters(extent):
    return {each.polluter for each in extent.pollutions}


def after_any(names):
    return lambda p: not names.isdisjoint(p.ran)


def unless_it_ran_first(names):
    """As when the test caches what the polluter changes."""
    return lambda p: next((name for name in p.ran if name in {*names, VICTIM}), VICTIM) != VICTIM


@pytest.mark.parametrize(
    "fails",
    [after_any(SEVEN), lambda p: not SEVEN.isdisjoint(p.ran[-1:])],
    ids=["lasting for the process", "cleaned by the next test"],
)
def test_all_seven_polluters_are_found(fails):
    extent, runner = extent_of(fails, size=400)
    assert (polluters(extent), extent.cut_short) == (SEVEN, None)
    assert all(each.recipe == Recipe((each.polluter,)) for each in extent.pollutions)
    assert runner.adapter.starts < 90


def test_polluters_that_work_half_the_time_are_mostly_found_and_no_bystander_ever():
    three = {node(3), node(30), node(37)}
    found = [
        polluters(extent_of(lambda p: after_any(three)(p) and p.chance(0.5), seed)[0]) for seed in range(40)
    ]
    assert all(each <= three for each in found)
    assert sum(each == three for each in found) >= 36


def test_polluters_that_a_sweep_cannot_see_are_found_in_separate_processes():
    three = {node(3), node(30), node(37)}
    extent, _ = extent_of(unless_it_ran_first(three))
    assert (polluters(extent), extent.cut_short) == (three, None)


def test_a_harmful_import_and_a_harmful_test_are_both_found():
    extent, _ = extent_of(lambda p: file_of(node(37)) in p.imported or node(3) in p.ran)
    assert polluters(extent) == {file_of(node(37)), node(3)}


def test_a_search_that_runs_out_of_time_says_how_far_it_got():
    extent, _ = extent_of(after_any(SEVEN), size=400, start_up=8)
    assert set() < polluters(extent) < SEVEN
    assert "of the other 399 tests were not tried" in extent.cut_short


def test_state_that_stays_on_the_machine_cuts_the_search_short():
    extent, _ = extent_of(lambda p: node(37) in p.ever, shared={node(37): ("state.json",)})
    assert extent.pollutions[0].leaked == ("state.json",)
    assert "outlives the process" in extent.cut_short


def test_a_test_that_also_fails_by_chance_blames_no_bystander():
    for seed in range(100):
        found, runner = simulate(lambda p: node(37) in p.ran or p.chance(0.01), seed)
        if found.culprits:
            assert polluters(find_extent(runner, found.culprits)) == {node(37)}


def test_other_victims_are_told_from_tests_that_fail_anyway():
    def others_fail(name, p):
        return {
            node(1): node(37) in p.ran,
            node(2): p.ran[-1:] == [node(3)],
            node(3): node(37) in p.ran,
            node(4): True,
            node(5): p.chance(0.3),
            node(6): {node(37), node(1)} <= set(p.ran),
        }.get(name, False)

    for seed in range(20):
        extent, _ = extent_of(after_any({node(3), node(37)}), seed, others_fail=others_fail)
        victims = {victim.test: victim.polluter for victim in extent.victims}
        assert victims == {node(1): node(37), node(2): node(3), node(3): node(37)}


def verified(fails, further=(), *, order_matters=True, **world):
    adapter = SimulatedSuite(fails, 0, **world)
    runner = ExperimentRunner(adapter, adapter.suite, adapter.budget, Random(0))
    further = [(Recipe((name,)), Tally(3, 3)) for name in further]
    return verify(runner, Recipe((node(3),)), 10, further, order_matters=order_matters)


def test_a_whole_fix_passes_everything():
    result = verified(lambda p: False, [node(37)])
    assert (result.tally, result.unchecked) == (Tally(0, 10), None)


@pytest.mark.parametrize(
    ("fails", "experiment"),
    [
        (after_any({node(37)}), Experiment.REPLAY),
        (lambda p: p.ran[-1:] == [node(31)], Experiment.AFTER_EACH),
        (unless_it_ran_first({node(5)}), Experiment.SUITE),
        (unless_it_ran_first({node(31)}), Experiment.REVERSED),
    ],
    ids=["a known polluter", "an unknown one", "only in the suite", "only in reverse"],
)
def test_a_partial_fix_fails(fails, experiment):
    assert verified(fails, [node(37)]).failed.experiment is experiment


@pytest.mark.parametrize("most", [1, 5])
def test_a_test_that_cannot_be_repeated_in_one_process_is_still_verified(most):
    def worn_out(p):
        return p.ran.count(VICTIM) >= most

    assert verified(worn_out).tally == Tally(0, 10)
    assert verified(lambda p: worn_out(p) or p.ran[-1:] == [node(31)]).failed_after == (node(31),)


def test_a_suite_too_slow_for_the_budget_leaves_the_fix_unverified():
    result = verified(lambda p: False, size=3000, each=0.5)
    assert result.failed is None
    assert "--budget" in result.unchecked
