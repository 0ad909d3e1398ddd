"""How often a test flakes, and how that has moved."""

import math
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, any_in_group, count, rows_where
from flakeboard.domain.analysis.thresholds import DAY, PRIOR_RATE, UNLIKELY
from flakeboard.domain.analysis.verdicts.judgement import JudgedHistory
from flakeboard.domain.analysis.verdicts.periods import Period
from flakeboard.domain.analysis.verdicts.streaks import StreakOdds, weights
from flakeboard.domain.findings import STRIP_LENGTH, FlakeRate, Onset, RecentRate, TrendPoint, VariantRate
from flakeboard.domain.statistics import share, wilson

# A point is one UTC day, or as many as keep a long window within this number of points.
TREND_POINTS = 31


def flake_rate(failures: int, runs: int, set_aside: int) -> FlakeRate | None:
    if not runs:
        return None
    return FlakeRate(failures / runs, *wilson(failures, runs), failures, runs, set_aside)


def recent_rates(judgement: JudgedHistory) -> tuple[RecentRate | None, tuple[VariantRate, ...]]:
    """Of the test as a whole, and in each variant that still runs it, worst first."""
    history = judgement.history
    if not (judgement.sample & history.failed).any():
        return None, ()
    rows = rows_where(judgement.sample)
    variant, failed = history.variant[rows], history.failed[rows]
    runs, failures = np.bincount(variant), np.bincount(variant, failed)
    variants = rows_where(runs > 0).tolist()
    running = [each for each in variants if each not in judgement.stopped_variants]

    latest = _since_the_change(judgement.period, rows, variant, failed)
    variant, failed = variant[latest], failed[latest]
    back = _runs_back(variant)
    weight, shown = weights(back), back < STRIP_LENGTH
    columns = weight * failed, weight, shown & failed, shown
    sums = np.array([np.bincount(variant, column) for column in columns]).T[running or variants]
    overall = _recent(sums.sum(axis=0), PRIOR_RATE)
    own = [_recent(each, overall.value) for each in sums] if len(sums) > 1 else [overall]
    rates = [
        VariantRate(history.timeline.variants[each], recent, int(failures[each]), int(runs[each]))
        for each, recent in zip(running, own, strict=False)
    ]
    return overall, tuple(sorted(rates, key=lambda each: -each.recent.value))


def _recent(sums: Floats, expected: float) -> RecentRate:
    """With one more run at the rate that is expected, so that a short record never says "never"."""
    weight_failed, weight, failures, runs = sums.tolist()
    return RecentRate(round((weight_failed + expected) / (weight + 1), 4), int(failures), int(runs))


def _since_the_change(period: Period, rows: Ints, variant: Ints, failed: Flags) -> Flags | slice:
    """The runs since the flake stopped or began. A variant in which it did neither keeps all of its own."""
    if period.ended is not None:
        since = changed = rows > period.ended
    elif period.onset is not None:
        since = rows >= period.onset
        changed = since & failed
    else:
        return slice(None)
    return since | ~any_in_group(variant, changed)


def _runs_back(variant: Ints) -> Ints:
    """For each run, how many its variant has had since."""
    order, back = variant.argsort(kind="stable"), np.empty(len(variant), np.intp)
    back[order] = np.bincount(variant).cumsum()[variant[order]] - 1 - np.arange(len(variant))
    return back


def onset_of(judgement: JudgedHistory) -> Onset | None:
    history, row = judgement.history, judgement.period.onset
    if row is None or judgement.period.ended is not None:
        return None
    rows = rows_where(judgement.sample)
    before, since = rows[rows < row], rows[rows >= row]
    earlier, later = (share(count(history.failed[some]), len(some)) for some in (before, since))
    # A flake does not fail at its first chance, so it may be older than the last few passes.
    lucky = math.ceil(math.log(UNLIKELY) / math.log1p(-StreakOdds(later.count, later.runs).rate))
    good, bad = before[:-lucky], since[history.failed[since]]

    def commit(some: Ints, which: int) -> str | None:
        landed = some[history.on_trunk[some]]
        if not len(landed):
            return None
        ordered = landed[history.position[landed].argsort(kind="stable")]
        return history.timeline.uploads[int(history.upload[ordered[which]])].origin.commit

    last_good, first_bad = commit(good, -1), commit(bad, 0)
    at = history.timeline.uploads[history.upload[row]].at
    return Onset(at, None if last_good == first_bad else last_good, first_bad, earlier, later)


def trend(at: Floats, failed: Flags) -> tuple[TrendPoint, ...]:
    """Failures and runs over time. A day on which the test did not run has no point: it did not pass then."""
    if not len(at):
        return ()
    day = np.floor(at / DAY).astype(np.intp)
    first = day.item(day.argmin())
    width = (day.item(day.argmax()) - first) // TREND_POINTS + 1
    point = (day - first) // width
    counts = zip(np.bincount(point, failed).tolist(), np.bincount(point).tolist(), strict=True)
    return tuple(
        _point(first + number * width, failures, runs)
        for number, (failures, runs) in enumerate(counts)
        if runs
    )


@lru_cache(maxsize=4096)  # on any one day, most flakes have the same few counts
def _point(day: int, failures: float, runs: int) -> TrendPoint:
    return TrendPoint(datetime.fromtimestamp(day * DAY, UTC), int(failures), runs)
