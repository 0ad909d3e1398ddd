"""When counts of failures are enough to say something."""

import math
from collections import Counter
from dataclasses import dataclass, field

from flakeboard.domain.hunts.result import Tally

CONFIDENCE = 0.95

# A condition that makes no difference reaches these odds in at most 1 comparison of 200, however long the
# comparison goes on and whenever it is stopped. A certain polluter reaches them in five pairs of runs.
CONVICTING_ODDS = 200
ACQUITTING_ODDS = 1 / 20
# What is enough, with a control that never showed the effect, if time runs out first. Three pairs reach it.
HURRIED_ODDS = 20

# What "it makes a difference" may mean: (weight, rate with the condition, rate without it).
_EFFECTS = (
    (0.50, 0.99, 0.01),
    (0.15, 0.99, 0.45),
    (0.15, 0.60, 0.03),
    (0.20, 0.25, 0.005),
)


@dataclass
class PairedRuns:
    """Pairs of runs, one with a condition and one without. A hit is the outcome that is being explained."""

    pairs: Counter[tuple[bool, bool]] = field(default_factory=Counter)

    def add(self, suspect_hit: bool, control_hit: bool) -> None:
        self.pairs[suspect_hit, control_hit] += 1

    @property
    def hits(self) -> int:
        return self.pairs[True, False] + self.pairs[True, True]

    @property
    def is_enough_if_time_runs_out(self) -> bool:
        return self.e_value >= HURRIED_ODDS and not (self.pairs[False, True] or self.pairs[True, True])

    @property
    def e_value(self) -> float:
        """An e-value against "both runs of a pair have one rate", even a rate that drifts between pairs.

        Each effect is weighed against the mean of its two rates. For any common rate, the expected factor
        of a pair is then at most 1, so Ville's inequality bounds the chance of ever reaching given odds.
        """
        return sum(weight * math.exp(self._log_ratio(high, low)) for weight, high, low in _EFFECTS)

    def _log_ratio(self, high: float, low: float) -> float:
        mean = (high + low) / 2
        return sum(
            count * (_log_chance(suspect, high) - _log_chance(suspect, mean))
            + count * (_log_chance(control, low) - _log_chance(control, mean))
            for (suspect, control), count in self.pairs.items()
        )


def _log_chance(hit: bool, rate: float) -> float:
    return math.log(rate if hit else 1 - rate)


def rate_ruled_out(clean_runs: int) -> float | None:
    """The failure rate above which so many clean runs in a row would be a surprise."""
    return 1 - math.pow(1 - CONFIDENCE, 1 / clean_runs) if clean_runs else None


def runs_to_see(rate: float, confidence: float = CONFIDENCE) -> int:
    """How many runs it takes to see at least one failure."""
    return 1 if rate >= 1 else math.ceil(math.log(1 - confidence) / math.log(1 - rate))


def lowest_rate(tally: Tally) -> float:
    """The lower end of a one-sided Wilson interval."""
    z = 1.645
    spread = z * math.sqrt(tally.failures * (1 - tally.failures / tally.runs) + z * z / 4)
    return (tally.failures + z * z / 2 - spread) / (tally.runs + z * z)
