"""Streaks of failure along the default branch, their odds, and the branches that may have inherited them."""

from dataclasses import dataclass
from math import exp, lgamma

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Floats, Ints, rows_where, streaks
from flakeboard.domain.analysis.thresholds import (
    BURST_SHARE,
    HALF_WEIGHT_RUNS,
    PRIOR_RATE,
    PRIOR_RUNS,
    STALE_COMMITS,
    STALE_SECONDS,
)
from flakeboard.domain.analysis.verdicts.history import TestHistory


@dataclass(frozen=True, slots=True)
class StreakOdds:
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


@dataclass(slots=True)
class TrunkStreak:
    """Red executions in a row in one environment, in the order of the default branch."""

    rows: Ints  # of the history
    environment: int
    first: int  # positions on the default branch
    last: int
    signature: int  # of the last failure
    before: int  # the environment's row before it, or NONE
    after: int  # the environment's row after it, or NONE while it goes on

    def overlaps(self, other: "TrunkStreak") -> bool:
        return self.first <= other.last and other.first <= self.last


def trunk_streaks(
    history: TestHistory, among: Flags, environment: Ints, shortest: int = 1
) -> list[TrunkStreak]:
    among = among & history.on_trunk
    if not (among & history.red).any():
        return []
    rows = rows_where(among)
    rows = rows[np.lexsort((history.position[rows], environment[rows]))]
    environments = environment[rows]
    starts, stops = streaks(history.red[rows], environments)
    long = stops - starts >= shortest

    def streak(start: int, stop: int) -> TrunkStreak:
        first, last, own = rows.item(start), rows.item(stop - 1), environments.item(start)
        return TrunkStreak(
            rows=rows[start:stop],
            environment=own,
            first=history.position.item(first),
            last=history.position.item(last),
            signature=history.signature.item(last),
            before=rows.item(start - 1) if start > 0 and environments.item(start - 1) == own else NONE,
            after=rows.item(stop) if stop < len(rows) and environments.item(stop) == own else NONE,
        )

    return list(map(streak, starts[long].tolist(), stops[long].tolist()))


def count_separate(found: list[TrunkStreak]) -> int:
    """The most streaks that share no code."""
    number, reached = 0, NONE
    for streak in sorted(found, key=lambda streak: streak.last):
        if streak.first > reached:
            number, reached = number + 1, streak.last
    return number


def is_one_burst(history: TestHistory) -> bool:
    """Whether all the failures may be one regression, broken up by runs of branches that nobody named."""
    unnamed = history.timeline.lineage.unnamed[history.upload]
    if not (unnamed & history.unsure).any() or (history.failed & history.passed_since).any():
        return False
    rows = rows_where(history.red & history.on_trunk)
    return bool(len(rows) and unnamed[rows].all() and np.ptp(rows) <= BURST_SHARE * len(history))


def may_inherit(history: TestHistory, streak: TrunkStreak) -> Flags:
    """The executions of other checkouts whose code holds the streak's, or may for all that is known."""
    lineage = history.timeline.lineage
    # The code was bad from some time after the last pass until some time before the next one.
    first = streak.first if streak.before == NONE else min(history.position[streak.before] + 1, streak.first)
    mended = len(lineage.landed) if streak.after == NONE else history.position[streak.after]
    landed = np.append(lineage.landed, np.inf)
    since = landed[first - 1] if first else -np.inf  # the branch that brought it in ran before it landed
    until = max(landed[mended] + STALE_SECONDS, landed[min(mended + STALE_COMMITS, len(landed) - 1)])
    base = lineage.base[history.upload]
    in_time = (history.at >= since) & (lineage.branch_start[history.upload] <= until)
    elsewhere = ~history.on_trunk | lineage.unknown_commit[history.upload]
    inherits: Flags = elsewhere & np.where(base == NONE, in_time, (first <= base) & (base < mended))
    return inherits
