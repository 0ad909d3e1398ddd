"""A hunt's decisions where each file has a process of its own, and no test can be repeated in one."""

from random import Random

import pytest

from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.pollution import find_extent
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.replay import verify
from tests.support.simulated_suite import SimulatedFiles, node, simulate


def right_after(*numbers):
    """Any other test cleans up."""
    return lambda process: process.ran[-1:] in [[node(number)] for number in numbers]


@pytest.mark.parametrize("seed", range(5))
def test_polluters_and_victims_are_found_although_every_other_test_cleans_up(seed):
    def others_fail(name, process):
        return name == node(28) and right_after(24)(process)

    found, runner = simulate(right_after(24, 27), seed, SimulatedFiles, others_fail=others_fail)
    extent = find_extent(runner, found.culprits)

    assert {each.polluter for each in extent.pollutions} == {node(24), node(27)}
    assert ([victim.test for victim in extent.victims], extent.cut_short) == ([node(28)], None)
    assert "hash_seed" not in runner.experiments


def test_a_file_that_another_test_file_spoils_is_reset_by_the_test_that_mends_it():
    spoils, mends = node(35), node(3)

    def fails(process):
        return [name for name in process.ever if name in (spoils, mends)][-1:] == [spoils]

    shared = dict.fromkeys((spoils, mends), ("stock.db",))
    found, _ = simulate(fails, 0, SimulatedFiles, shared=shared)

    assert (found.polluter, found.recipe.before) == (spoils, (mends, spoils))


@pytest.mark.parametrize(("polluters", "failed_after"), [((), ()), ((26,), (node(26),))])
def test_a_verification_gives_a_run_to_each_test_of_its_file_and_one_to_all_the_rest(polluters, failed_after):
    adapter = SimulatedFiles(right_after(*polluters), 0, size=2000)
    runner = ExperimentRunner(adapter, adapter.suite, adapter.budget, Random(0))

    result = verify(runner, Recipe((node(24),)), 10, (), order_matters=True)

    assert result.failed_after == failed_after
    assert polluters or (result.unchecked, adapter.starts) == (None, 10 + 2 + 8 + 1)
