import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from flakeboard.domain import statistics
from flakeboard.domain.analysis.verdicts.streaks import StreakOdds

quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@st.composite
def shares(draw, most=2000):
    runs = draw(st.integers(1, most))
    return draw(st.integers(0, runs)), runs


def fisher(count, runs, other_count, other_runs, alternative):
    table = [[count, runs - count], [other_count, other_runs - other_count]]
    return stats.fisher_exact(table, alternative=alternative).pvalue


@quick
@given(shares())
def test_interval_is_wilsons(counts):
    expected = stats.binomtest(*counts).proportion_ci(method="wilson")
    share = statistics.share(*counts)
    assert (share.low, share.high) == pytest.approx((expected.low, expected.high))


def test_no_runs_allow_any_share():
    assert statistics.wilson(0, 0) == (0, 1)


@quick
@given(shares(), shares())
def test_one_table_gives_fishers_exact_test(one, other):
    greater, less = (fisher(*one, *other, side) for side in ("greater", "less"))
    assert statistics.excess_p([(*one, *other)]) == pytest.approx(greater, rel=1e-6, abs=1e-300)
    assert statistics.difference_p(*one, *other) == pytest.approx(
        min(1, 2 * min(greater, less)), 1e-6, 1e-300
    )


@quick
@given(st.lists(st.tuples(shares(6), shares(6)), min_size=2, max_size=3))
def test_strata_add_up_as_independent_draws(pairs):
    draws = [
        list(enumerate(stats.hypergeom.pmf(range(runs + 1), runs + other_runs, count + other_count, runs)))
        for (count, runs), (other_count, other_runs) in pairs
    ]
    seen = sum(count for (count, _), _ in pairs)
    expected = sum(
        math.prod(chance for _, chance in outcome)
        for outcome in itertools.product(*draws)
        if sum(hits for hits, _ in outcome) >= seen
    )
    assert statistics.excess_p([(*one, *other) for one, other in pairs]) == pytest.approx(expected)


@quick
@given(st.integers(1, 200), st.integers(0, 50), st.integers(0, 50))
def test_streaks_are_beta_geometric(length, failures, passes):
    # The prior is one failure in twenty, with the weight of four runs.
    expected = stats.betabinom.pmf(length, length, failures + 0.2, passes + 3.8)
    assert StreakOdds(failures, failures + passes).of(length) == pytest.approx(expected, rel=1e-6)


@quick
@given(st.lists(st.floats(1e-9, 0.2), min_size=1, max_size=30), st.integers(0, 20))
def test_discoveries_follow_benjamini_and_hochberg(p_values, unremarkable):
    level = 0.0537
    adjusted = stats.false_discovery_control(p_values + [1] * unremarkable)[: len(p_values)]
    cutoff = statistics.discovery_cutoff(p_values, len(p_values) + unremarkable, level)
    assert [p <= cutoff for p in p_values] == [q <= level for q in adjusted]
