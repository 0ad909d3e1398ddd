"""Whether so many failures in a row can still be put down to a flake."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, lgamma, log
from sys import float_info

from flakeboard.domain.analysis.streaks import Odds
from flakeboard.domain.analysis.thresholds import TWICE
from flakeboard.domain.quarantine.showings import Showing


@dataclass(frozen=True, slots=True)
class Streak:
    """A test's showings on one branch since it last passed there, newest first. All of them failed."""

    showings: tuple[Showing, ...]
    never_passed_on_branch: bool = False  # only ever true of unmerged work

    @property
    def tries(self) -> int:
        return sum(len(showing.tries) for showing in self.showings)

    @property
    def attempts(self) -> int:
        return sum(len(showing.signatures) for showing in self.showings)


def odds_of_retries(earlier: Sequence[Showing]) -> Odds | None:
    """How a test's retries went on good code, if they have failed with it in more than one run."""
    retried = [each for showing in earlier for each in showing.tries if each.signatures]
    if sum(len(each.signatures) > 1 for each in retried) < TWICE:
        return None
    failures = sum(len(each.signatures) - 1 for each in retried)
    return Odds(failures, failures + sum(each.passed for each in retried))


def chance_of_so_many(failures: int, runs: int, rate: Odds) -> float:
    """At most the chance that a flake which has failed once fails that many of those runs, in any order."""
    if failures <= 1 or failures <= runs * rate.rate:
        return 1.0
    orders = lgamma(runs) - lgamma(failures) - lgamma(runs - failures + 1)
    return exp(min(0.0, orders + log(rate.of_further(failures - 1) or float_info.min)))


def chance_of(streak: Streak, rate: Odds, retries: Odds | None) -> float:
    """That a flake which has failed once goes on to fail all the rest."""
    independent = rate.of_further(streak.attempts - 1)
    if retries is None:
        return independent
    lasting = rate.of_further(streak.tries - 1) * retries.of_further(streak.attempts - streak.tries)
    return max(independent, lasting)
