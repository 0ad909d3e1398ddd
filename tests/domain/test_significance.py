import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from flakeboard.domain.significance import chance_of_so_few, clean_runs_needed


@pytest.mark.parametrize(
    ("failures", "runs", "needed"),
    [(5, 10, 10), (25, 25, 10), (1, 1, 19), (2, 10, 33), (10, 50, 16), (10, 200, 69), (1, 200, 3800)],
)
def test_runs_needed(failures, runs, needed):
    assert clean_runs_needed(failures, runs) == needed


@given(st.integers(1, 60), st.integers(0, 3000))
def test_it_is_the_fewest_runs_that_pass_fishers_test(failures, passes):
    def chance(clean):
        return stats.fisher_exact([[failures, passes], [0, clean]], alternative="greater").pvalue

    needed = clean_runs_needed(failures, failures + passes)

    assert chance(needed) <= 0.05 + 1e-9
    assert needed == 10 or chance(needed - 1) > 0.05


@pytest.mark.parametrize("rate", [0.005, 0.02, 0.1, 0.3, 0.6])
@pytest.mark.parametrize("runs", [5, 30, 200, 1000])
def test_an_unfixed_flake_is_closed_at_most_one_time_in_twenty(rate, runs):
    failures = np.arange(1, runs + 1)
    needed = np.array([clean_runs_needed(int(each), runs) for each in failures])

    assert stats.binom.pmf(failures, runs, rate) @ (1 - rate) ** needed <= 0.05


@given(st.integers(0, 30), st.integers(0, 300), st.integers(0, 30), st.integers(1, 300))
def test_the_chance_of_so_few_failures_agrees_with_scipy(failures, passes, other_failures, other_passes):
    table = [[failures, passes], [other_failures, other_passes]]

    chance = chance_of_so_few(failures, failures + passes, other_failures, other_failures + other_passes)

    assert chance == pytest.approx(stats.fisher_exact(table, alternative="less").pvalue, rel=1e-6)
