"""Whether so many failures in a row can still be put down to a flake."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from flakeboard.domain.quarantine.showings import Showing

# Failures that a flake would follow its first with less often than this are taken for a regression.
IMPLAUSIBLE = 0.01
# Unmerged work on which a test failed this many runs, and never passed, has broken it whatever its rate.
RUNS_WITHOUT_A_PASS = 3
# A flake whose retries failed in this many earlier runs has a cause that outlasts a retry.
RUNS_WITH_FAILED_RETRIES = 2


@dataclass(frozen=True, slots=True)
class Odds:
    failures: int = 0
    trials: int = 0

    def of_further(self, count: int) -> float:
        """The chance that `count` more fail after one that did, by Laplace's rule of succession.

        It allows for how little a short record says: after 1 failure in 3 runs, little is implausible.
        """
        return prod((self.failures + 2 + n) / (self.trials + 3 + n) for n in range(count))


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
    """How a test's retries went on good code, if they are known to fail with it."""
    retried = [each for showing in earlier for each in showing.tries if each.signatures]
    if sum(len(each.signatures) > 1 for each in retried) < RUNS_WITH_FAILED_RETRIES:
        return None
    failures = sum(len(each.signatures) - 1 for each in retried)
    return Odds(failures, failures + sum(each.passed for each in retried))


def chance_of(streak: Streak, rate: Odds, retries: Odds | None) -> float:
    """That a flake which has failed once goes on to fail all the rest."""
    independent = rate.of_further(streak.attempts - 1)
    if retries is None:
        return independent
    lasting = rate.of_further(streak.tries - 1) * retries.of_further(streak.attempts - streak.tries)
    return max(independent, lasting)
