"""One pass of the analysis over a project.

Whatever concerns every test is done on whole columns. Only the tests that failed, or that a quick
screen picks out, are then looked at one by one.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, distinct
from flakeboard.domain.analysis.assessor import Assessor, Judged
from flakeboard.domain.analysis.cache import AnalysisCache
from flakeboard.domain.analysis.clues.sample import LEAST_FAILURES, sample_of
from flakeboard.domain.analysis.clues.search import find_clues
from flakeboard.domain.analysis.divergence.search import DivergenceSearch
from flakeboard.domain.analysis.divergence.sides import advice, split_ci_and_local
from flakeboard.domain.analysis.impact import Charge, measure_impact
from flakeboard.domain.analysis.outages.search import describe_outage, find_outages
from flakeboard.domain.analysis.result import Analysis, Day, Overview, Tallies
from flakeboard.domain.analysis.run_speed import measure_run_speed
from flakeboard.domain.analysis.series import Series, each_series
from flakeboard.domain.analysis.summaries import FAILED, PASSED, SKIPPED
from flakeboard.domain.analysis.timeline import CACHED, Timeline, build_timeline
from flakeboard.domain.analysis.verdicts.assessment import is_collection_error
from flakeboard.domain.analysis.verdicts.outage_only import assess_outage_only
from flakeboard.domain.analysis.verdicts.reasons import assess_quiet
from flakeboard.domain.analysis.verdicts.stopped import StopDetector, find_stopped
from flakeboard.domain.findings import Assessment, Divergence, DivergenceKind, Verdict
from flakeboard.domain.history import History


def analyse(history: History, cache: AnalysisCache | None = None) -> Analysis:
    return AnalysisPass(history, cache).finish()


class AnalysisPass:
    """The verdicts of a few tests, and the hollow passes, can be had long before it is finished."""

    def __init__(self, history: History, cache: AnalysisCache | None = None) -> None:
        self.timeline = timeline = build_timeline(history, cache)
        self._outage = outage = find_outages(timeline)
        self._failed = _failed_outside(timeline, outage)
        self._assessor = Assessor(timeline, outage)
        self._run_speed = measure_run_speed(timeline, outage)
        sides = split_ci_and_local(timeline, outage, self._run_speed)
        self._search = DivergenceSearch(sides) if sides else None
        self.outages = tuple(describe_outage(timeline, row) for row in np.flatnonzero(outage).tolist())

    def verdicts(self, tests: Ints) -> dict[int, Assessment]:
        """Of tests that have failed, without their impact, clues and divergences."""
        slots = self.timeline.slot[tests]
        judged = self._each_judged(tests[self._failed[slots]])
        found = {test: assessment for test, _, _, _, assessment in judged}
        return found | assess_outage_only(self.timeline, self._outage, slots[~self._failed[slots]])

    def hollow_passes(self) -> dict[int, tuple[Divergence, ...]]:
        return self._search.discoveries([DivergenceKind.HOLLOW]) if self._search else {}

    def finish(self) -> Analysis:
        timeline = self.timeline
        assessments, days = self._assess_all()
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
                outages=self.outages,
                days=days,
                divergence_advice=advice(timeline),
            ),
            executions=self._assessor.executions,
            slowdown=np.exp(self._run_speed.load),
        )

    def _each_judged(self, tests: Ints) -> Iterator[tuple[int, Series, Ints, Judged, Assessment]]:
        self.timeline.history.fetch_names(tests.tolist())
        cached = self.timeline.cached_rows(tests)
        for test, series in each_series(self.timeline, tests):
            yield test, series, cached[test], *self._assessor.assess(test, series, cached[test])

    def _assess_all(self) -> tuple[dict[int, Assessment], tuple[Day, ...]]:
        timeline, search = self.timeline, self._search
        examined = self._failed | (search.nominated if search else False)
        verdicts, charges, samples = {}, {}, {}
        for test, series, cached, judged, assessment in self._each_judged(timeline.tests[examined]):
            verdicts[test], charges[test] = assessment, Charge(judged.blame, series)
            if assessment.verdict == Verdict.FLAKY and len(assessment.failures) >= LEAST_FAILURES:
                samples[test] = sample_of(test, judged.judgement, series)
            if search and not is_collection_error(timeline, test):
                search.examine(test, judged, series, cached)

        impacts, counted, days = measure_impact(timeline, self._outage, charges)
        clues = find_clues(timeline, self._run_speed, samples)
        divergences = search.discoveries() if search else {}
        assessments: dict[int, Assessment] = {}
        joined: dict[tuple[int, ...], Assessment] = {}  # tests that share all the parts share the whole
        for test, each in verdicts.items():
            if each.failures or test in divergences:
                parts: dict[str, Any] = {
                    "impact": impacts[test],
                    "counted": counted[test],
                    "clues": clues.get(test, ()),
                    "divergences": divergences.get(test, ()),
                }
                if (key := (id(each), *map(id, parts.values()))) not in joined:
                    joined[key] = replace(each, **parts)
                assessments[test] = joined[key]
        outage_only = np.flatnonzero(timeline.counts[timeline.tests, :, FAILED].any(axis=1) & ~examined)
        assessments |= assess_outage_only(timeline, self._outage, outage_only)
        stopped = _stopped_quietly(timeline, self._assessor.stops, assessments, ~self._failed)
        return assessments | stopped, days


def _stopped_quietly(
    timeline: Timeline, stops: StopDetector, assessed: dict[int, Assessment], quiet: Flags
) -> dict[int, Assessment]:
    """Finds tests that dropped out of the suite without ever failing."""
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
