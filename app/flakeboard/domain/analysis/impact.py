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
from flakeboard.domain.analysis.verdicts import longest_streak
from flakeboard.domain.findings import Assessment, ByRun, CountedRuns, Impact, Verdict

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
    retries: Ints
    seconds_retried: Floats  # of the failed attempts that were followed by another
    seconds_red: Floats  # of the last attempt, if that failed
    flaky: bool
    red_anyway: Ints  # the uploads that it turned red other than by flaking
    red_for_real: Ints  # those of them in which it was broken, or the code was
    streak: Ints  # the uploads of its breakage
    lately: float  # its recent rate against that of the whole window


def blame(judgement: Judgement, assessment: Assessment) -> Blame:
    trail, series = judgement.trail, judgement.trail.series
    counted = judgement.trail_standing == COUNTED
    answers = trail.failed & counted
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
        retries=series.retries[answers],
        seconds_retried=np.maximum(series.seconds_failing[answers] - seconds_red, 0),
        seconds_red=seconds_red,
        flaky=flaky,
        red_anyway=trail.upload[trail.red & ~(answers & flaky)],
        red_for_real=trail.upload[trail.red & ~counted],
        streak=trail.upload[longest_streak(judgement).rows if assessment.breakage else slice(0)],
        lately=recent.value / rate.value if flaky and recent and rate else 1.0,
    )


def weigh(
    timeline: Timeline, census: Census, outage: Flags, blames: Mapping[int, Blame]
) -> tuple[dict[int, Impact], dict[int, CountedRuns], tuple[Day, ...]]:
    """Each test's impact with the runs behind it, and the project's cost by day."""
    firsts = np.unique(timeline.run, return_index=True)[1]
    run_ids = np.array([timeline.uploads[row].run for row in firsts], np.intp)
    in_ci = ~timeline.local[firsts]
    queued = np.array([is_queued(timeline.uploads[row].origin) for row in firsts], np.bool_)
    red_runs = {test: _once_each(timeline.run[each.upload[each.red]]) for test, each in blames.items()}

    red_anyway, red_for_real, flaked = np.zeros((3, len(firsts)), np.bool_)
    red_flakes, retried, red_seconds = np.zeros((3, len(firsts)))
    red_anyway[timeline.run[outage]] = red_for_real[timeline.run[outage]] = True
    for test, each in blames.items():
        red_anyway[timeline.run[each.red_anyway]] = True
        red_for_real[timeline.run[each.red_for_real]] = True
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

    impacts, counted = {}, {}
    for test, each in blames.items():
        runs, failed_in = red_runs[test], timeline.run[each.upload]
        # A flake is not charged with a run that anything else turned red, nor a suspect with a broken one.
        turned = wasted[runs] if each.flaky else in_ci[runs] & (~red_for_real[runs] | (len(each.streak) > 0))
        spent = each.seconds_retried + np.where(wasted[failed_in], 0, each.seconds_red)
        spent[failed_in.searchsorted(runs)] += share[runs]
        seconds, retries = float(spent.sum()), int(each.retries.sum())
        score = float((weight_of_flake if each.flaky else weight)[runs].sum())
        score += RETRY_WEIGHT * retries + HOUR_WEIGHT * seconds / HOUR
        impacts[test] = Impact(count(turned), retries, round(seconds, 3), round(score * each.lately, 4))
        counted[test] = CountedRuns(
            red=tuple(run_ids[runs[turned]].tolist()),
            retries=_by_run(run_ids[failed_in], each.retries),
            seconds_lost=_by_run(run_ids[failed_in], spent),
            streak=_by_run(run_ids[timeline.run[each.streak]], np.ones(len(each.streak))),
        )

    day = (timeline.at[firsts] // DAY).astype(np.intp)
    days = []
    for number in np.unique(day[in_ci | (lost > 0)]).tolist():
        then = day == number
        date = datetime.fromtimestamp(number * DAY, UTC).date()
        seconds, losses = round(float(lost[then].sum()), 3), _by_run(run_ids[then], lost[then])
        flaky, red = (tuple(run_ids[then & in_ci & which].tolist()) for which in (flaked, wasted))
        days.append(Day(date, count(then & in_ci), len(flaky), len(red), seconds, flaky, red, losses))
    return impacts, counted, tuple(days)


def _by_run(runs: Ints, amounts: Floats | Ints) -> ByRun:
    """Leaves out the runs that add nothing. One that has several executions is listed for each."""
    adds = amounts > 0
    if not adds.any():
        return ByRun()
    return ByRun(tuple(runs[adds].tolist()), tuple(amounts[adds].astype(np.float64).round(6).tolist()))


def _once_each(ascending: Ints) -> Ints:
    return ascending[changes(ascending)]
