"""How often a test flakes, and how that has moved."""

import math
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, count, rows_where
from flakeboard.domain.analysis.judgement import Judgement
from flakeboard.domain.analysis.streaks import Odds, weighed
from flakeboard.domain.analysis.strips import STRIP_LENGTH
from flakeboard.domain.analysis.thresholds import DAY, PRIOR_RATE, UNLIKELY
from flakeboard.domain.findings import FlakeRate, Onset, RecentRate, TrendPoint, VariantRate
from flakeboard.domain.statistics import share, wilson

# A point is one UTC day, or as many as keep a long window within this number of points.
TREND_POINTS = 31


def flake_rate(failures: int, runs: int, set_aside: int) -> FlakeRate | None:
    if not runs:
        return None
    return FlakeRate(failures / runs, *wilson(failures, runs), failures, runs, set_aside)


def recent_rates(judgement: Judgement) -> tuple[RecentRate | None, tuple[VariantRate, ...]]:
    """Of the test as a whole, and in each variant that still runs it, worst first."""
    trail = judgement.trail
    if not (judgement.sample & trail.failed).any():
        return None, ()
    variants = rows_where(np.bincount(trail.variant[judgement.sample]) > 0).tolist()
    running = [variant for variant in variants if variant not in judgement.stopped_variants]
    rows = {each: rows_where(judgement.sample & (trail.variant == each)) for each in running or variants}
    latest = {variant: _since_the_change(judgement, own) for variant, own in rows.items()}
    odds = {variant: weighed(failed, np.arange(len(failed))[::-1]) for variant, failed in latest.items()}
    pooled = Odds(sum(each.failures for each in odds.values()), sum(each.trials for each in odds.values()))
    overall, rates = _smoothed(pooled, PRIOR_RATE), []
    for variant, own in rows.items():
        value = _smoothed(odds[variant], overall) if len(rows) > 1 else overall
        shown = latest[variant][-STRIP_LENGTH:]
        recent = RecentRate(round(value, 4), count(shown), len(shown))
        rates.append(
            VariantRate(trail.timeline.variants[variant], recent, count(trail.failed[own]), len(own))
        )
    failures, runs = sum(each.recent.failures for each in rates), sum(each.recent.runs for each in rates)
    rates.sort(key=lambda each: -each.recent.value)
    return RecentRate(round(overall, 4), failures, runs), tuple(rates if running else ())


def _smoothed(odds: Odds, expected: float) -> float:
    """With one more run at the rate that is expected, so that a short record never says "never"."""
    return (odds.failures + expected) / (odds.trials + 1)


def _since_the_change(judgement: Judgement, rows: Ints) -> Flags:
    """Which of one variant's runs failed, from where the flake stopped or began there."""
    period, failed = judgement.period, judgement.trail.failed[rows]
    if period.ended is not None and rows[-1] > period.ended:
        return failed[rows > period.ended]
    if period.onset is not None and (since := failed[rows >= period.onset]).any():
        return since
    return failed


def onset_of(judgement: Judgement) -> Onset | None:
    trail, row = judgement.trail, judgement.period.onset
    if row is None or judgement.period.ended is not None:
        return None
    rows = rows_where(judgement.sample)
    before, since = rows[rows < row], rows[rows >= row]
    earlier, later = (share(count(trail.failed[some]), len(some)) for some in (before, since))
    # A flake does not fail at its first chance, so it may be older than the last few passes.
    lucky = math.ceil(math.log(UNLIKELY) / math.log1p(-Odds(later.count, later.runs).rate))
    good, bad = before[:-lucky], since[trail.failed[since]]

    def commit(some: Ints, which: int) -> str | None:
        landed = some[trail.on_trunk[some]]
        if not len(landed):
            return None
        ordered = landed[trail.position[landed].argsort(kind="stable")]
        return trail.timeline.uploads[int(trail.upload[ordered[which]])].origin.commit

    last_good, first_bad = commit(good, -1), commit(bad, 0)
    at = trail.timeline.uploads[trail.upload[row]].at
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
