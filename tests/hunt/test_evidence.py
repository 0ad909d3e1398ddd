from collections import Counter
from itertools import product

import pytest

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hunts.bisection import shrink
from flakeboard.domain.hunts.evidence import CONVICTING_ODDS, PairedRuns, rate_ruled_out
from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe


@pytest.mark.parametrize("rate", [0.01, 0.15, 0.5, 0.9])
def test_a_harmless_condition_is_hardly_ever_convicted_however_long_it_is_compared(rate):
    """The exact chance, summed over every way that 20 pairs can go."""
    undecided, convicted = {(): 1.0}, 0.0
    for _ in range(20):
        following = Counter()
        for (pairs, chance), pair in product(undecided.items(), product([True, False], repeat=2)):
            following[tuple(sorted([*pairs, pair]))] += (
                chance * rate ** sum(pair) * (1 - rate) ** (2 - sum(pair))
            )
        undecided = {
            p: chance for p, chance in following.items() if PairedRuns(Counter(p)).e_value < CONVICTING_ODDS
        }
        convicted += sum(following.values()) - sum(undecided.values())
    assert convicted < 1 / CONVICTING_ODDS


@pytest.mark.parametrize(("pairs", "proves_effect"), [(4, False), (5, True)])
def test_a_certain_cause_takes_five_pairs(pairs, proves_effect):
    assert (PairedRuns(Counter({(True, False): pairs})).e_value >= CONVICTING_ODDS) is proves_effect


@pytest.mark.parametrize(("runs", "rate"), [(1, 0.95), (59, 0.0495), (299, 0.00997)])
def test_clean_runs_rule_out_a_rate(runs, rate):
    assert rate_ruled_out(runs) == pytest.approx(rate, rel=0.001)


@pytest.mark.parametrize("needed", [{"0"}, {"999"}, {"3", "870"}, {"1", "500", "998"}])
def test_bisection_keeps_exactly_what_is_needed(needed):
    assert set(shrink(tuple(map(str, range(1000))), lambda part: needed <= set(part))) == needed


def test_a_recipe_survives_json():
    recipe = Recipe(("a.py::test",), ("b.py",), True, (EnvironmentChange.CLEAN_HOME,), 0)
    assert Recipe.from_json(recipe.to_json()) == recipe


@pytest.mark.parametrize(
    "data",
    [[], {"command": "ls"}, {"environment": ["PATH=."]}, {"before": "a"}, {"load": 1}, {"hash_seed": "1"}],
    ids=str,
)
def test_a_recipe_holds_nothing_but_the_known_conditions(data):
    with pytest.raises(InvalidError):
        Recipe.from_json(data)
