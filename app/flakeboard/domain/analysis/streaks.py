"""The one model of streaks: how likely a test is to fail so many times in a row, given its record."""

from dataclasses import dataclass
from math import exp, lgamma

from flakeboard.domain.analysis.arrays import Floats, Ints
from flakeboard.domain.analysis.thresholds import HALF_WEIGHT_RUNS, PRIOR_RATE, PRIOR_RUNS


@dataclass(frozen=True, slots=True)
class Odds:
    failures: float = 0  # may be weighted
    trials: float = 0
    prior: float = PRIOR_RATE  # the rate to expect of an empty record

    @property
    def rate(self) -> float:
        return (self.failures + PRIOR_RUNS * self.prior) / (self.trials + PRIOR_RUNS)

    def of(self, count: int) -> float:
        """The chance that the next `count` all fail.

        Each failure makes the next likelier, which allows for how little a short record says. This is the
        tail of a beta-geometric distribution.
        """
        failures, trials = self.failures + PRIOR_RUNS * self.prior, self.trials + PRIOR_RUNS
        return exp(lgamma(failures + count) - lgamma(failures) + lgamma(trials) - lgamma(trials + count))

    def of_further(self, count: int) -> float:
        """The chance that `count` more fail after one that did."""
        return self.of(count + 1) / self.of(1)


def weights(runs_away: Floats | Ints) -> Floats:
    """How much each run says of some moment. They fade slowly, so that a rare flake keeps its rate."""
    return HALF_WEIGHT_RUNS / (HALF_WEIGHT_RUNS + runs_away)
