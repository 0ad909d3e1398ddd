"""Intervals and exact tests for counts."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.findings import Share

Z_95 = 1.959963984540054

# Failures and runs under some condition, then failures and runs outside it.
Table = tuple[int, int, int, int]


def wilson(count: int, runs: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share. With no runs, any share is possible."""
    if not runs:
        return 0.0, 1.0
    centre = (count + Z_95**2 / 2) / (runs + Z_95**2)
    reach = Z_95 * math.sqrt(count * (runs - count) / runs + Z_95**2 / 4) / (runs + Z_95**2)
    return (centre - reach if count else 0.0), (centre + reach if count < runs else 1.0)


def share(count: int, runs: int) -> Share:
    return Share(count, runs, *wilson(count, runs))


def excess_p(tables: Iterable[Table]) -> float:
    """The chance of at least so many failures under the condition, were it of no account.

    For one table this is Fisher's exact test, one-sided. Several tables are strata: runs are compared
    only with runs of their own table.
    """
    return _excess_p(tuple(tables))


@lru_cache(maxsize=4096)  # tests that share their runs mostly fail the same few times
def _excess_p(tables: tuple[Table, ...]) -> float:
    chances, surplus = np.ones(1), 0
    for count, runs, other_count, other_runs in tables:
        least, table_chances = _hypergeometric(runs + other_runs, count + other_count, runs)
        chances = np.convolve(chances, table_chances)
        surplus += count - least
    return min(1.0, float(chances[surplus:].sum()))


def difference_p(count: int, runs: int, other_count: int, other_runs: int) -> float:
    """Fisher's exact test in either direction: twice the smaller tail."""
    least, chances = _hypergeometric(runs + other_runs, count + other_count, runs)
    return min(1.0, 2 * float(min(chances[count - least :].sum(), chances[: count - least + 1].sum())))


def surprise(
    failures: NDArray[Any], runs: NDArray[Any], all_failures: int, all_runs: int
) -> NDArray[np.float64]:
    """For picking among conditions: standard deviations by which each one's failures exceed its share."""
    part = runs / all_runs
    excess = failures - all_failures * part
    return np.asarray(excess / np.sqrt(np.maximum(all_failures * part * (1 - part), 1e-9)), np.float64)


def discovery_cutoff(p_values: Sequence[float], compared: int, false_share: float) -> float:
    """The largest p-value to report, by Benjamini and Hochberg, or -1 if there is none.

    `compared` counts all comparisons, including those too unremarkable to have been given a p-value.
    """
    compared = max(compared, len(p_values))
    ranked = enumerate(sorted(p_values), start=1)
    return max((p for rank, p in ranked if p <= false_share * rank / compared), default=-1.0)


def _hypergeometric(total: int, marked: int, drawn: int) -> tuple[int, NDArray[np.float64]]:
    """The fewest marked items that a draw can hold, and the chance of each number from there up."""
    least = max(0, drawn + marked - total)
    size = min(marked, drawn) + 1 - least
    log = _log_factorials(1 << total.bit_length())
    hit, neither = log[least:][:size], log[total - marked - drawn + least :][:size]
    only_marked, only_drawn = log[marked - least :: -1][:size], log[drawn - least :: -1][:size]
    weights = -(hit + only_marked + only_drawn + neither)
    chances = np.exp(weights - weights.max())
    return least, chances / chances.sum()


@cache
def _log_factorials(size: int) -> NDArray[np.float64]:
    return np.array([math.lgamma(n + 1) for n in range(size)])
