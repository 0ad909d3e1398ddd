import pytest

from flakeboard.domain.analysis.thresholds import IMPLAUSIBLE
from flakeboard.domain.analysis.verdicts.streaks import StreakOdds


@pytest.mark.parametrize(
    ("failures", "runs", "most_in_a_row"), [(1, 100, 2), (3, 30, 3), (10, 100, 3), (2, 6, 5), (50, 100, 7)]
)
def test_the_rarer_a_flake_the_fewer_failures_in_a_row_it_explains(failures, runs, most_in_a_row):
    odds = StreakOdds(failures, runs)
    assert odds.of_further(most_in_a_row - 1) >= IMPLAUSIBLE > odds.of_further(most_in_a_row)
