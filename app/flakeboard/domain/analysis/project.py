"""One pass of the analysis over a project.

Whatever concerns every test is done on whole columns. Only the tests that failed, or that a quick
screen picks out, are then looked at one by one.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, distinct
from flakeboard.domain.analysis.assessment import assess, executions_of, is_stand_in
from flakeboard.domain.analysis.bystanders import assess_bystanders
from flakeboard.domain.analysis.census import FAILED, PASSED, SKIPPED, Census, take_census
from flakeboard.domain.analysis.clues.sample import sample_of
from flakeboard.domain.analysis.clues.search import find_clues
from flakeboard.domain.analysis.divergence.search import DivergenceSearch
from flakeboard.domain.analysis.divergence.sides import advice, take_sides
from flakeboard.domain.analysis.impact import blame, weigh
from flakeboard.domain.analysis.judgement import judge
from flakeboard.domain.analysis.outages import describe_outage, find_outages
from flakeboard.domain.analysis.pace import Pace, measure_pace
from flakeboard.domain.analysis.result import Analysis, Day, Execution, Overview, Tallies
from flakeboard.domain.analysis.series import each_series, series_of
from flakeboard.domain.analysis.stopped import Attendance, find_stopped
from flakeboard.domain.analysis.timeline import Timeline, lay_out
from flakeboard.domain.analysis.verdicts import assess_quiet
from flakeboard.domain.findings import Assessment, Verdict
from flakeboard.domain.history import History, presence


def analyse(history: History) -> Analysis:
    timeline = lay_out(history)
    census = take_census(timeline)
    outage = find_outages(timeline, census)
    pace = measure_pace(timeline, census, outage)
    assessments, days = _assess_all(timeline, census, outage, pace)
    return Analysis(
        assessments=assessments,
        tallies=_tallies(timeline, census),
        overview=Overview(
            ci_runs=distinct(timeline.run[~timeline.local]),
            local_runs=distinct(timeline.run[timeline.local]),
            default_branch=timeline.default_branch,
            outages=tuple(describe_outage(timeline, row) for row in np.flatnonzero(outage).tolist()),
            days=days,
            divergence_advice=advice(timeline, census),
        ),
        executions=partial(_executions, timeline, outage),
        slowdown=dict(zip((each.id for each in timeline.uploads), np.exp(pace.load).tolist(), strict=True)),
    )


def _tallies(timeline: Timeline, census: Census) -> Tallies:
    cached = np.flatnonzero(presence(timeline.cached.values()))
    tests = np.union1d(timeline.tests, cached).astype(np.int32)
    counts = np.zeros((len(tests), *census.counts.shape[1:]), np.int32)
    counts[tests.searchsorted(timeline.tests)] = census.counts
    return Tallies(tests, counts, np.isin(tests, cached))


def _assess_all(
    timeline: Timeline, census: Census, outage: Flags, pace: Pace
) -> tuple[dict[int, Assessment], tuple[Day, ...]]:
    sides = take_sides(timeline, census, outage, pace)
    search = DivergenceSearch(sides, census) if sides else None
    failed = _failed_outside(timeline, outage)
    examined = failed | (search.nominated if search else False)
    timeline.history.fetch_names(timeline.tests[examined].tolist())
    attendance, cached = Attendance(timeline), timeline.cached_rows(timeline.tests[examined])

    assessments, blames, samples = {}, {}, {}
    for test, series in each_series(timeline, np.flatnonzero(examined), census.counts.sum(axis=(1, 2))):
        judgement = judge(timeline, outage, series, attendance.stopped_variants(series, cached[test]))
        assessments[test] = assess(test, judgement, attendance, cached[test])
        blames[test] = blame(judgement, assessments[test])
        if assessments[test].verdict == Verdict.FLAKY:
            samples[test] = sample_of(test, judgement)
        if search and not is_stand_in(timeline, test):
            search.examine(test, judgement, cached[test])

    impacts, counted, days = weigh(timeline, census, outage, blames)
    clues = find_clues(timeline, pace, samples)
    divergences = search.discoveries() if search else {}
    assessments = {
        test: replace(
            each,
            impact=impacts[test],
            counted=counted[test],
            clues=clues.get(test, ()),
            divergences=divergences.get(test, ()),
        )
        for test, each in assessments.items()
        if each.failures or test in divergences
    }
    bystanders = np.flatnonzero(census.counts[:, :, FAILED].any(axis=1) & ~examined)
    assessments |= assess_bystanders(timeline, census, outage, bystanders)
    return assessments | _stopped_quietly(timeline, census, attendance, assessments, ~failed), days


def _stopped_quietly(
    timeline: Timeline, census: Census, attendance: Attendance, assessed: dict[int, Assessment], quiet: Flags
) -> dict[int, Assessment]:
    """A test can drop out of the suite without ever failing, and then it guards nothing."""
    stopped = {}
    ever_executed = census.counts[:, :, [PASSED, FAILED]].any(axis=(1, 2))
    last_runs = find_stopped(timeline, attendance, np.flatnonzero(quiet & ever_executed))
    timeline.history.fetch_names(last_runs)
    for test, last_run_at in last_runs.items():
        if not is_stand_in(timeline, test):
            counts = census.counts[timeline.slot[test]].sum(axis=0).tolist()
            assessment = assessed.get(test) or assess_quiet(counts[PASSED], counts[SKIPPED])
            stopped[test] = replace(assessment, stopped_running=True, last_run_at=last_run_at)
    return stopped


def _failed_outside(timeline: Timeline, outage: Flags) -> Flags:
    """By slot, whether the test failed other than in an outage."""
    failures = timeline.failures
    failed = np.zeros(len(timeline.tests), np.bool_)
    failed[timeline.slot[failures.test[~outage[failures.upload]]]] = True
    return failed


def _executions(timeline: Timeline, outage: Flags, test: int) -> list[Execution]:
    return executions_of(judge(timeline, outage, series_of(timeline, test)))
