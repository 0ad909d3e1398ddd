"""What failures cost: runs turned red, retries spent and time lost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, changes, count, rows_where, unique
from flakeboard.domain.analysis.lineage import is_queued
from flakeboard.domain.analysis.result import Day
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.thresholds import DAY, HOUR
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.analysis.verdicts.judgement import COUNTED, JudgedHistory
from flakeboard.domain.analysis.verdicts.reasons import longest_streak
from flakeboard.domain.findings import Assessment, ByRun, CountedRuns, Impact, Verdict

# Weights in the score, against 1 for an ordinary CI run turned red.
QUEUE_WEIGHT = 5.0  # it throws out a finished change and restarts everything behind it
LOCAL_WEIGHT = 0.25  # it interrupts one person and blocks nobody
RED_ANYWAY = 0.5  # scales a run that a real failure had turned red as well
RETRY_WEIGHT = 0.1
HOUR_WEIGHT = 0.5

_NONE = ByRun()


@dataclass(slots=True)
class Blame:
    """The failures that a test answers for."""

    rows: Ints  # of its series
    upload: Ints
    red: Flags  # no retry saved it
    retries: Ints
    flaky: bool
    red_anyway: Ints  # the uploads that it turned red other than by flaking
    red_for_real: Ints  # those of them in which it was broken, or the code was
    streak: Ints  # the uploads of its breakage
    lately: float  # its recent rate against that of the whole window


class Charge:
    """The blame, which tests may share, with one test's own durations."""

    __slots__ = ("blame", "seconds", "seconds_failing")

    def __init__(self, blame: Blame, series: Series) -> None:
        self.blame = blame
        self.seconds, self.seconds_failing = series.seconds[blame.rows], series.seconds_failing[blame.rows]


def blame(judgement: JudgedHistory, assessment: Assessment) -> Blame:
    history, series = judgement.history, judgement.history.series
    counted = judgement.history_standing == COUNTED
    answers = history.failed & counted
    for streak in judgement.ongoing:
        answers[streak.rows] = True
    # It answers for its flakes even if it has stopped flaking since.
    flaky = judgement.proof is not None and assessment.verdict != Verdict.BROKEN
    recent, rate = assessment.recent_rate, assessment.flake_rate
    return Blame(
        rows=judgement.history_rows[answers],
        upload=series.upload[answers],
        red=~series.passed[answers],
        retries=series.retries[answers],
        flaky=flaky,
        red_anyway=history.upload[history.red & ~(answers & flaky)],
        red_for_real=history.upload[history.red & ~counted],
        streak=history.upload[longest_streak(judgement).rows if assessment.breakage else slice(0)],
        lately=recent.value / rate.value if flaky and recent and rate else 1.0,
    )


def measure_impact(
    timeline: Timeline, outage: Flags, charges: Mapping[int, Charge]
) -> tuple[dict[int, Impact], dict[int, CountedRuns], tuple[Day, ...]]:
    """Each test's impact with the runs behind it, and the project's cost by day."""
    firsts = np.unique(timeline.run, return_index=True)[1]
    run_ids = timeline.facts["run"][firsts]
    in_ci = ~timeline.local[firsts]
    queued = np.array([is_queued(timeline.uploads[row].origin) for row in firsts], np.bool_)

    blames = {test: charge.blame for test, charge in charges.items()}

    def joined(name: str, dtype: type[np.generic], of: Mapping[int, object] = blames) -> NDArray[Any]:
        return np.concatenate([np.zeros(0, dtype), *map(attrgetter(name), of.values())], dtype=dtype)

    # From here on there is a row for each failure that some test answers for.
    owner = np.arange(len(blames)).repeat([len(each.upload) for each in blames.values()])
    run, red, retries = (
        timeline.run[joined("upload", np.intp)],
        joined("red", np.bool_),
        joined("retries", np.intp),
    )
    flaky = np.array([each.flaky for each in blames.values()], np.bool_)[owner]
    broken = np.array([len(each.streak) > 0 for each in blames.values()], np.bool_)[owner]
    seconds_red = np.nan_to_num(joined("seconds", np.float64, charges)) * red
    seconds_retried = np.maximum(joined("seconds_failing", np.float64, charges) - seconds_red, 0)
    first_red = np.zeros(len(run), np.bool_)  # of its test in its run
    first_red[rows_where(red)[changes(owner[red], run[red])]] = True

    def by_run(amounts: Floats | Flags) -> Floats:
        return np.bincount(run, amounts, len(firsts)).astype(np.float64)

    red_anyway, red_for_real = np.zeros((2, len(firsts)), np.bool_)
    red_anyway[timeline.run[outage]] = red_for_real[timeline.run[outage]] = True
    red_anyway[timeline.run[joined("red_anyway", np.intp)]] = True
    red_for_real[timeline.run[joined("red_for_real", np.intp)]] = True
    flaked, red_flakes = by_run(flaky) > 0, by_run(first_red & flaky)
    # A run that is red through flakes alone has to be repeated, and those flakes share the bill.
    wasted = in_ci & (red_flakes > 0) & ~red_anyway
    repeat = np.where(wasted, np.bincount(timeline.run, timeline.seconds), 0)
    lost = by_run(seconds_retried * flaky) + np.where(wasted, repeat, by_run(seconds_red * flaky))

    # A flake is not charged with a run that anything else turned red, nor a suspect with a broken one.
    turned = first_red & np.where(flaky, wasted[run], in_ci[run] & (~red_for_real[run] | broken))
    spent = seconds_retried + np.where(
        wasted[run], first_red * (repeat / np.maximum(red_flakes, 1))[run], seconds_red
    )
    weight = np.where(in_ci, np.where(queued, QUEUE_WEIGHT, 1.0), LOCAL_WEIGHT)[run]
    score = first_red * weight * np.where(flaky & red_anyway[run], RED_ANYWAY, 1)
    score += RETRY_WEIGHT * retries + HOUR_WEIGHT * spent / HOUR

    totals = (np.bincount(owner, each, len(blames)).tolist() for each in (retries, spent, score))
    lists = (_split(owner, len(blames), run_ids[run], each) for each in (turned, retries, spent))
    impacts, counted = {}, {}
    impact, counted_runs = cache(Impact), cache(CountedRuns)  # equal ones are one object
    for (test, each), retried, seconds, points, *own in zip(blames.items(), *totals, *lists, strict=True):
        streak = (
            _by_run(run_ids[timeline.run[each.streak]], np.ones(len(each.streak)))
            if len(each.streak)
            else _NONE
        )
        impacts[test] = impact(
            len(own[0].runs), int(retried), round(seconds, 3), round(points * each.lately, 4)
        )
        counted[test] = counted_runs(own[0].runs, own[1], own[2], streak)

    day = (timeline.at[firsts] // DAY).astype(np.intp)
    days = []
    for number in unique(day[in_ci | (lost > 0)]).tolist():
        then = day == number
        date = datetime.fromtimestamp(number * DAY, UTC).date()
        seconds, losses = round(float(lost[then].sum()), 3), _by_run(run_ids[then], lost[then])
        flaky_runs, red_runs = (tuple(run_ids[then & in_ci & which].tolist()) for which in (flaked, wasted))
        days.append(
            Day(
                date,
                count(then & in_ci),
                len(flaky_runs),
                len(red_runs),
                seconds,
                flaky_runs,
                red_runs,
                losses,
            )
        )
    return impacts, counted, tuple(days)


def _by_run(runs: Ints, amounts: Floats) -> ByRun:
    return next(_split(np.zeros(len(runs), np.intp), 1, runs, amounts))


def _split(owner: Ints, owners: int, runs: Ints, amounts: Floats | Ints | Flags) -> Iterator[ByRun]:
    """For each owner, without the runs that add nothing. A run is listed for each of its executions."""
    adds = amounts > 0
    ids, values = tuple(runs[adds].tolist()), tuple(amounts[adds].astype(np.float64).round(6).tolist())
    by_run = cache(ByRun)
    for start, stop in pairwise(owner[adds].searchsorted(np.arange(owners + 1)).tolist()):
        yield by_run(ids[start:stop], values[start:stop]) if start < stop else _NONE
