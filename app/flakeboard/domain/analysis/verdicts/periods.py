"""When a test flaked: whether it began lately, and whether it has stopped."""

from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import (
    NONE,
    Flags,
    Ints,
    any_in_group,
    changes,
    combined,
    count,
    distinct,
    order_by,
    rows_where,
)
from flakeboard.domain.analysis.thresholds import BY_CHANCE, OCCASIONS, QUIET_RUNS
from flakeboard.domain.analysis.verdicts.history import TestHistory
from flakeboard.domain.statistics import excess_p, surprise


@dataclass(frozen=True, slots=True)
class Period:
    """Rows of a history."""

    start: int  # the span in which it flaked, with a margin in which it may have
    stop: int
    onset: int | None = None  # the failure with which a clearly higher rate began
    ended: int | None = None  # the last failure, if it has stopped flaking since


def find_period(history: TestHistory, sample: Flags, counted: Flags) -> Period:
    """`counted` flags every failure that counts against the test, whether or not it is in the sample."""
    if count(sample & history.failed) < OCCASIONS:
        return Period(0, len(history))
    rows = _chances(history, sample)
    hits = rows_where(history.failed[rows])
    if len(hits) < OCCASIONS:
        return Period(0, len(history))

    first = _rise(history, rows, hits)
    onset = None if first is None else int(rows[hits[first]])
    hits = hits[first:]
    margin = (hits[-1] - hits[0]) // (len(hits) - 1)  # its usual gap
    start = int(rows[hits[0] - margin]) if hits[0] > margin else 0
    stop = int(rows[hits[-1] + margin + 1]) if hits[-1] + margin + 1 < len(rows) else len(history)

    last = int(rows_where(counted)[-1])
    since = rows[rows > last]
    until, began = len(rows) - len(since), int(hits[0])
    # It may have come and gone within the window. Its first failure then only starts the count.
    records = (len(hits), until - (began if onset else 0)), (len(hits) - 1, until - began - 1)
    has_ended = len(since) >= QUIET_RUNS and any(_has_ended(history, since, *each) for each in records)
    return Period(start, stop, onset, last if has_ended else None)


def _chances(history: TestHistory, sample: Flags) -> Ints:
    """The runs in which a streak could begin, in the variants and on the sides where the test fails."""
    rows = rows_where(
        sample & any_in_group(combined(history.variant, history.local), sample & history.failed)
    )
    red, host = history.red[rows], history.host[rows]  # a retry that passes ends a streak
    goes_on = _repeated_failures(red, combined(history.variant[rows], host))
    if (known := host != NONE).any():  # what lingers on a machine may reach all its variants
        goes_on |= known & _repeated_failures(red, host)
    return rows[~goes_on]


def _repeated_failures(failed: Flags, environment: Ints) -> Flags:
    order, repeated = order_by(environment), np.zeros(len(environment), np.bool_)
    repeated[order] = failed[order] & ~changes(environment[order], failed[order])
    return repeated


def _rise(history: TestHistory, rows: Ints, hits: Ints) -> int | None:
    """Which of the failures began a higher rate, if chance does not explain it."""
    later, runs = len(hits) - np.arange(len(hits)), len(rows) - hits
    best = int(surprise(later, runs, len(hits), len(rows))[: 1 - OCCASIONS].argmax())
    table = int(later[best]), int(runs[best]), best, int(hits[best])
    tries = len(hits) if best else 1  # the first failure is no choice
    is_sure = excess_p([table]) * tries < BY_CHANCE
    return best if is_sure and distinct(history.run[rows[hits[best:]]]) >= OCCASIONS else None


def _has_ended(history: TestHistory, since: Ints, failures: int, runs: int) -> bool:
    """Whether enough runs of other code have passed. Passes on code that also failed are only luck."""
    passes = count(~any_in_group(history.code, history.failed)[since])
    return (
        passes >= QUIET_RUNS
        and not history.timeline.lineage.may_be_reruns
        and excess_p([(failures, runs, 0, passes)]) < BY_CHANCE
    )
