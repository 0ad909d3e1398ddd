"""What failures cost: runs turned red, retries spent and time lost."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, count
from flakeboard.domain.analysis.census import Census
from flakeboard.domain.analysis.default_branch import is_queued
from flakeboard.domain.analysis.judgement import COUNTED, Judgement
from flakeboard.domain.analysis.result import Day
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.timeline import DAY, HOUR, Timeline
from flakeboard.domain.findings import Impact, Verdict

# Weights in the score, against 1 for an ordinary CI run turned red.
QUEUE_WEIGHT = 5.0  # it throws out a finished change and restarts everything behind it
LOCAL_WEIGHT = 0.25  # it interrupts one person and blocks nobody
RED_ANYWAY = 0.5  # scales a run that a real failure had turned red as well
RETRY_WEIGHT = 0.1
HOUR_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class Blame:
    failures: Series  # the failures that the test answers for
    flaky: bool
    red_anyway: Ints  # the uploads that it turned red other than by flaking


def blame(judgement: Judgement, verdict: Verdict) -> Blame:
    trail = judgement.trail
    answers = trail.failed & (judgement.trail_standing == COUNTED)
    for episode in judgement.ongoing:
        answers[episode.rows] = True
    flaky = verdict == Verdict.FLAKY
    return Blame(trail.series[answers], flaky, trail.upload[trail.red & ~(answers & flaky)])


def weigh(
    timeline: Timeline, census: Census, outage: Flags, blames: Mapping[int, Blame]
) -> tuple[dict[int, Impact], tuple[Day, ...]]:
    """Each test's impact, and the project's cost by day."""
    firsts = np.unique(timeline.run, return_index=True)[1]
    in_ci = ~timeline.local[firsts]
    queued = np.array([is_queued(timeline.uploads[row].origin) for row in firsts], np.bool_)
    red_runs = {test: np.unique(timeline.run[_red(each.failures)]) for test, each in blames.items()}

    red_anyway, flaked = np.zeros((2, len(firsts)), np.bool_)
    red_flakes, retried, red_seconds = np.zeros((3, len(firsts)))
    red_anyway[timeline.run[outage]] = True
    for test, each in blames.items():
        red_anyway[timeline.run[each.red_anyway]] = True
        if each.flaky:
            flaked[timeline.run[each.failures.upload]] = True
            red_flakes[red_runs[test]] += 1
            np.add.at(retried, timeline.run[each.failures.upload], _seconds_retried(each.failures))
            np.add.at(red_seconds, timeline.run[each.failures.upload], _seconds_red(each.failures))
    # A run that is red through flakes alone has to be repeated, and those flakes share the bill.
    wasted = in_ci & (red_flakes > 0) & ~red_anyway
    repeat = np.where(wasted, np.bincount(timeline.run, census.seconds), 0)
    lost = retried + np.where(wasted, repeat, red_seconds)
    weight = np.where(in_ci, np.where(queued, QUEUE_WEIGHT, 1.0), LOCAL_WEIGHT)

    impacts = {}
    for test, each in blames.items():
        runs = red_runs[test]
        retries = int(each.failures.retries.sum())
        seconds = float(_seconds_retried(each.failures).sum())
        seconds += float(_seconds_red(each.failures)[~wasted[timeline.run[each.failures.upload]]].sum())
        seconds += float((repeat[runs] / np.maximum(red_flakes[runs], 1)).sum())
        score = float((weight[runs] * np.where(red_anyway[runs] & each.flaky, RED_ANYWAY, 1)).sum())
        score += RETRY_WEIGHT * retries + HOUR_WEIGHT * seconds / HOUR
        impacts[test] = Impact(count(in_ci[runs]), retries, round(seconds, 3), round(score, 4))

    day = (timeline.at[firsts] // DAY).astype(np.intp)
    days = []
    for number in np.unique(day[in_ci]).tolist():
        runs_then = in_ci & (day == number)
        date = datetime.fromtimestamp(number * DAY, UTC).date()
        seconds = round(float(lost[runs_then].sum()), 3)
        days.append(
            Day(date, count(runs_then), count(runs_then & flaked), count(runs_then & wasted), seconds)
        )
    return impacts, tuple(days)


def _red(failures: Series) -> Ints:
    return failures.upload[~failures.passed]


def _seconds_retried(failures: Series) -> np.typing.NDArray[np.float64]:
    """The time of the failed attempts that were followed by another."""
    return np.maximum(failures.seconds_failing - _seconds_red(failures), 0).astype(np.float64)


def _seconds_red(failures: Series) -> np.typing.NDArray[np.float64]:
    """The time of the last attempts that failed."""
    return np.where(failures.passed, 0, np.nan_to_num(failures.seconds)).astype(np.float64)
