"""What failures cost: runs turned red, retries spent and time lost."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Floats, Ints, changes, count
from flakeboard.domain.analysis.census import Census
from flakeboard.domain.analysis.default_branch import is_queued
from flakeboard.domain.analysis.judgement import COUNTED, Judgement
from flakeboard.domain.analysis.result import Day
from flakeboard.domain.analysis.thresholds import DAY, HOUR
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.findings import Assessment, Impact, Verdict

# Weights in the score, against 1 for an ordinary CI run turned red.
QUEUE_WEIGHT = 5.0  # it throws out a finished change and restarts everything behind it
LOCAL_WEIGHT = 0.25  # it interrupts one person and blocks nobody
RED_ANYWAY = 0.5  # scales a run that a real failure had turned red as well
RETRY_WEIGHT = 0.1
HOUR_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class Blame:
    """The failures that a test answers for."""

    upload: Ints
    red: Flags  # no retry saved it
    retries: int
    seconds_retried: Floats  # of the failed attempts that were followed by another
    seconds_red: Floats  # of the last attempt, if that failed
    flaky: bool
    red_anyway: Ints  # the uploads that it turned red other than by flaking
    lately: float  # its recent rate against that of the whole window


def blame(judgement: Judgement, assessment: Assessment) -> Blame:
    trail, series = judgement.trail, judgement.trail.series
    answers = trail.failed & (judgement.trail_standing == COUNTED)
    for episode in judgement.ongoing:
        answers[episode.rows] = True
    flaky = (
        judgement.proof is not None and assessment.verdict != Verdict.BROKEN
    )  # even if it has stopped since
    red, seconds = ~series.passed[answers], series.seconds[answers]
    seconds_red = np.where(red & ~np.isnan(seconds), seconds, 0).astype(np.float64)
    recent, rate = assessment.recent_rate, assessment.flake_rate
    return Blame(
        upload=series.upload[answers],
        red=red,
        retries=sum(series.retries[answers].tolist()),
        seconds_retried=np.maximum(series.seconds_failing[answers] - seconds_red, 0),
        seconds_red=seconds_red,
        flaky=flaky,
        red_anyway=trail.upload[trail.red & ~(answers & flaky)],
        lately=recent.value / rate.value if flaky and recent and rate else 1.0,
    )


def weigh(
    timeline: Timeline, census: Census, outage: Flags, blames: Mapping[int, Blame]
) -> tuple[dict[int, Impact], tuple[Day, ...]]:
    """Each test's impact, and the project's cost by day."""
    firsts = np.unique(timeline.run, return_index=True)[1]
    in_ci = ~timeline.local[firsts]
    queued = np.array([is_queued(timeline.uploads[row].origin) for row in firsts], np.bool_)
    red_runs = {test: _once_each(timeline.run[each.upload[each.red]]) for test, each in blames.items()}

    red_anyway, flaked = np.zeros((2, len(firsts)), np.bool_)
    red_flakes, retried, red_seconds = np.zeros((3, len(firsts)))
    red_anyway[timeline.run[outage]] = True
    for test, each in blames.items():
        red_anyway[timeline.run[each.red_anyway]] = True
        if each.flaky:
            runs = timeline.run[each.upload]
            flaked[runs] = True
            red_flakes[red_runs[test]] += 1
            np.add.at(retried, runs, each.seconds_retried)
            np.add.at(red_seconds, runs, each.seconds_red)
    # A run that is red through flakes alone has to be repeated, and those flakes share the bill.
    wasted = in_ci & (red_flakes > 0) & ~red_anyway
    repeat = np.where(wasted, np.bincount(timeline.run, census.seconds), 0)
    lost = retried + np.where(wasted, repeat, red_seconds)
    weight = np.where(in_ci, np.where(queued, QUEUE_WEIGHT, 1.0), LOCAL_WEIGHT)
    share = repeat / np.maximum(red_flakes, 1)
    weight_of_flake = weight * np.where(red_anyway, RED_ANYWAY, 1)

    impacts = {}
    for test, each in blames.items():
        runs = red_runs[test]
        seconds = float(each.seconds_retried.sum())
        seconds += float(each.seconds_red[~wasted[timeline.run[each.upload]]].sum())
        seconds += float(share[runs].sum())
        score = float((weight_of_flake if each.flaky else weight)[runs].sum())
        score += RETRY_WEIGHT * each.retries + HOUR_WEIGHT * seconds / HOUR
        impacts[test] = Impact(
            count(in_ci[runs]), each.retries, round(seconds, 3), round(score * each.lately, 4)
        )

    day = (timeline.at[firsts] // DAY).astype(np.intp)
    run_ids = np.array([timeline.uploads[row].run for row in firsts], np.intp)
    days = []
    for number in np.unique(day[in_ci]).tolist():
        runs_then = in_ci & (day == number)
        date = datetime.fromtimestamp(number * DAY, UTC).date()
        seconds = round(float(lost[runs_then].sum()), 3)
        flaky, red = (tuple(run_ids[runs_then & which].tolist()) for which in (flaked, wasted))
        days.append(Day(date, count(runs_then), len(flaky), len(red), seconds, flaky, red))
    return impacts, tuple(days)


def _once_each(ascending: Ints) -> Ints:
    return ascending[changes(ascending)]
