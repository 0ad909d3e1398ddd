"""Fisher's exact test without numpy, for hunts and cases: how many clean runs it takes to believe a fix."""

from bisect import bisect_left
from math import exp, lgamma, log

CHANCE_OF_LUCK = 0.05
FEWEST_RUNS = 10
_ROUNDING = 1e-9


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def clean_runs_needed(failures: int, runs: int) -> int:
    """The fewest clean runs that luck explains at most 5% of the time, after at least one failure.

    If nothing changed, the failures were as likely to fall on any of the runs, before the fix or after. The
    chance that all fell before it is C(runs, failures) / C(runs + clean, failures): Fisher's exact test. It
    assumes no rate, so a short record costs more runs than a long one with the same share of failures.
    """
    limit = log(CHANCE_OF_LUCK) + _ROUNDING

    def enough(clean: int) -> bool:
        return _log_choose(runs, failures) - _log_choose(runs + clean, failures) <= limit

    return max(FEWEST_RUNS, bisect_left(range(round(runs / CHANCE_OF_LUCK) + 1), True, key=enough))


def chance_of_so_few(failures: int, runs: int, other_failures: int, other_runs: int) -> float:
    """The chance of at most `failures` in `runs`, if both sets of runs fail at one rate."""
    total = failures + other_failures
    ways = _log_choose(runs + other_runs, total)
    return sum(
        exp(_log_choose(runs, here) + _log_choose(other_runs, total - here) - ways)
        for here in range(max(0, total - other_runs), failures + 1)
    )
