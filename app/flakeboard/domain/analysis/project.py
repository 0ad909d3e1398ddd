"""One pass of the analysis over a project.

Whatever concerns every test is done on whole columns. Only the tests that failed, or that a quick
screen picks out, are then looked at one by one.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from operator import attrgetter

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, distinct
from flakeboard.domain.analysis.cache import AnalysisCache
from flakeboard.domain.analysis.clues.sample import sample_of
from flakeboard.domain.analysis.clues.search import find_clues
from flakeboard.domain.analysis.divergence.search import DivergenceSearch
from flakeboard.domain.analysis.divergence.sides import advice, take_sides
from flakeboard.domain.analysis.impact import Blame, blame, weigh
from flakeboard.domain.analysis.outages.search import describe_outage, find_outages
from flakeboard.domain.analysis.result import Analysis, Day, Execution, Overview, Tallies
from flakeboard.domain.analysis.run_speed import RunSpeed, measure_run_speed
from flakeboard.domain.analysis.series import Series, each_series
from flakeboard.domain.analysis.summaries import FAILED, PASSED, SKIPPED
from flakeboard.domain.analysis.timeline import CACHED, Timeline, lay_out
from flakeboard.domain.analysis.verdicts.assessment import assess, executions_of, is_collection_error
from flakeboard.domain.analysis.verdicts.judgement import JudgedHistory, judge
from flakeboard.domain.analysis.verdicts.outage_only import assess_outage_only
from flakeboard.domain.analysis.verdicts.reasons import assess_quiet
from flakeboard.domain.analysis.verdicts.stopped import StopDetector, find_stopped
from flakeboard.domain.findings import Assessment, Verdict
from flakeboard.domain.history import History

# Bounds the judged histories that a pass holds for comparison to about 40 MB.
EXECUTIONS_REMEMBERED = 500_000
_ROOM_OF_A_TEST = 100  # in executions
_OUTCOMES = attrgetter("upload", "variant", "first", "last", "failed", "passed", "retries", "signature")


def analyse(history: History, cache: AnalysisCache | None = None) -> Analysis:
    timeline = lay_out(history, cache)
    outage = find_outages(timeline)
    run_speed = measure_run_speed(timeline, outage)
    assessor = _Assessor(timeline, outage)
    assessments, days = _assess_all(timeline, outage, run_speed, assessor)
    held = np.flatnonzero(timeline.counts.any(axis=(1, 2))).astype(np.int32)
    return Analysis(
        timeline=timeline,
        assessments=assessments,
        tallies=Tallies(
            held, timeline.counts[held, :, :CACHED], timeline.counts[held, :, CACHED].sum(axis=1) > 0
        ),
        overview=Overview(
            ci_runs=distinct(timeline.run[~timeline.local]),
            local_runs=distinct(timeline.run[timeline.local]),
            default_branch=timeline.default_branch,
            outages=tuple(describe_outage(timeline, row) for row in np.flatnonzero(outage).tolist()),
            days=days,
            divergence_advice=advice(timeline),
        ),
        executions=assessor.executions,
        slowdown=np.exp(run_speed.load),
    )


class _Assessor:
    """Tests that fail together may be thousands, so equal histories are judged once."""

    def __init__(self, timeline: Timeline, outage: Flags) -> None:
        self._timeline, self._outage = timeline, outage
        self.stops = StopDetector(timeline)
        self._known: dict[Hashable, tuple[JudgedHistory, Assessment]] = {}
        self._room = EXECUTIONS_REMEMBERED
        self._standings: dict[int, Ints] = {}

    def assess(self, test: int, series: Series, cached: Ints) -> tuple[JudgedHistory, Assessment]:
        columns = cached, *_OUTCOMES(series)
        key = is_collection_error(self._timeline, test), *(column.tobytes() for column in columns)
        if known := self._known.get(key):
            judged, assessment = known[0].of(series), known[1]
        else:
            judged = judge(self._timeline, self._outage, series, self.stops.stopped_variants(series, cached))
            assessment = assess(test, judged, self.stops, cached)
            if (room := self._room - len(series) - _ROOM_OF_A_TEST) >= 0:
                self._known[key], self._room = (judged, assessment), room
        self._standings[test] = judged.standing.astype(np.int8)
        return judged, assessment

    def executions(self, tests: Iterable[int]) -> dict[int, list[Execution]]:
        timeline = self._timeline
        found: dict[int, list[Execution]] = {test: [] for test in tests}
        ran = np.array([test for test in found if timeline.has_attempts(test)], np.intp)
        for test, series in each_series(timeline, ran):
            if (standings := self._standings.get(test)) is None:
                standings = judge(timeline, self._outage, series).standing
            found[test] = executions_of(timeline, series, standings)
        return found


def _assess_all(
    timeline: Timeline, outage: Flags, run_speed: RunSpeed, assessor: _Assessor
) -> tuple[dict[int, Assessment], tuple[Day, ...]]:
    sides = take_sides(timeline, outage, run_speed)
    search = DivergenceSearch(sides) if sides else None
    failed = _failed_outside(timeline, outage)
    examined = failed | (search.nominated if search else False)
    timeline.history.fetch_names(timeline.tests[examined].tolist())
    cached = timeline.cached_rows(timeline.tests[examined])

    assessments: dict[int, Assessment] = {}
    blames: dict[int, Blame] = {}
    alike: dict[Hashable, int] = {}
    samples = {}
    for test, series in each_series(timeline, timeline.tests[examined]):
        outcome = _single_failure(timeline, test, series, cached[test])
        if outcome in alike:
            assessments[test], blames[test] = _copied(
                assessments[alike[outcome]], blames[alike[outcome]], series
            )
            continue
        if outcome:
            alike[outcome] = test
        judgement, assessments[test] = assessor.assess(test, series, cached[test])
        blames[test] = blame(judgement, assessments[test])
        if assessments[test].verdict == Verdict.FLAKY:
            samples[test] = sample_of(test, judgement)
        if search and not is_collection_error(timeline, test):
            search.examine(test, judgement, cached[test])

    impacts, counted, days = weigh(timeline, outage, blames)
    clues = find_clues(timeline, run_speed, samples)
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
    outage_only = np.flatnonzero(timeline.counts[timeline.tests, :, FAILED].any(axis=1) & ~examined)
    assessments |= assess_outage_only(timeline, outage, outage_only)
    return assessments | _stopped_quietly(timeline, assessor.stops, assessments, ~failed), days


def _single_failure(timeline: Timeline, test: int, series: Series, cached: Ints) -> Hashable | None:
    """Equal for tests whose one and only execution failed alike. A first run may hold 100,000 of them."""
    if len(series) > 1 or len(cached) or not series.failed[0]:
        return None
    columns = series.upload, series.variant, series.first, series.last, series.passed, series.retries
    return is_collection_error(timeline, test), *(column.item() for column in columns)


def _copied(assessment: Assessment, cost: Blame, series: Series) -> tuple[Assessment, Blame]:
    """For another test with the same single failure."""
    failure, answered = replace(assessment.failures[0], signature=series.signature.item()), len(cost.upload)
    return (
        replace(assessment, failures=(failure,)),
        replace(cost, seconds=series.seconds[:answered], seconds_failing=series.seconds_failing[:answered]),
    )


def _stopped_quietly(
    timeline: Timeline, stops: StopDetector, assessed: dict[int, Assessment], quiet: Flags
) -> dict[int, Assessment]:
    """A test can drop out of the suite without ever failing, and then it guards nothing."""
    stopped = {}
    ever_executed = timeline.counts[timeline.tests][:, :, [PASSED, FAILED]].any(axis=(1, 2))
    last_runs = find_stopped(timeline, stops, np.flatnonzero(quiet & ever_executed))
    timeline.history.fetch_names(last_runs)
    for test, last_run_at in last_runs.items():
        if not is_collection_error(timeline, test):
            counts = timeline.counts[test].sum(axis=0).tolist()
            assessment = assessed.get(test) or assess_quiet(counts[PASSED], counts[SKIPPED])
            stopped[test] = replace(assessment, stopped_running=True, last_run_at=last_run_at)
    return stopped


def _failed_outside(timeline: Timeline, outage: Flags) -> Flags:
    """By slot, whether the test failed other than in an outage."""
    failures = timeline.failures
    failed = np.zeros(len(timeline.tests), np.bool_)
    failed[timeline.slot[failures.test[~outage[failures.upload]]]] = True
    return failed
