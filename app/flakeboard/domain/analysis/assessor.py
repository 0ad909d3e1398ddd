"""Judges tests one by one. Those that fail together may be thousands, so equal histories are judged once."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints
from flakeboard.domain.analysis.impact import Blame, blame
from flakeboard.domain.analysis.result import Execution
from flakeboard.domain.analysis.series import Series, each_series
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.analysis.verdicts.assessment import assess, executions_of, is_collection_error
from flakeboard.domain.analysis.verdicts.judgement import JudgedHistory, judge
from flakeboard.domain.analysis.verdicts.stopped import StopDetector
from flakeboard.domain.findings import Assessment

# Bounds the judged histories that a pass holds for comparison to about 40 MB.
EXECUTIONS_REMEMBERED = 500_000
_ROOM_OF_A_TEST = 100  # in executions
_OUTCOMES = attrgetter("upload", "variant", "first", "last", "failed", "passed", "retries")


@dataclass(frozen=True, slots=True)
class Judged:
    """What follows from a history's outcomes. Durations and places in the report are each test's own."""

    first_test: int  # with this history
    judgement: JudgedHistory
    standing: Ints
    assessment: Assessment
    blame: Blame


class Assessor:
    def __init__(self, timeline: Timeline, outage: Flags) -> None:
        self._timeline, self._outage = timeline, outage
        self.stops = StopDetector(timeline)
        self._known: dict[Hashable, Judged] = {}
        self._room = EXECUTIONS_REMEMBERED
        self._standings: dict[int, Ints] = {}

    def assess(self, test: int, series: Series, cached: Ints) -> tuple[Judged, Assessment]:
        # A single failure has no other to be compared with, so its signature decides nothing.
        is_single = len(series) == 1
        columns = cached, *_OUTCOMES(series), *(() if is_single else (series.signature,))
        key = is_collection_error(self._timeline, test), *[column.tobytes() for column in columns]
        if (judged := self._known.get(key)) is None:
            judged = self._judge(test, series, cached)
            if (room := self._room - len(series) - _ROOM_OF_A_TEST) >= 0:
                self._known[key], self._room = judged, room
        self._standings[test] = judged.standing
        failures = judged.assessment.failures
        if is_single and failures and failures[0].signature != (own := series.signature.item()):
            return judged, replace(judged.assessment, failures=(replace(failures[0], signature=own),))
        return judged, judged.assessment

    def _judge(self, test: int, series: Series, cached: Ints) -> Judged:
        judgement = judge(self._timeline, self._outage, series, self.stops.stopped_variants(series, cached))
        assessment = assess(test, judgement, self.stops, cached)
        return Judged(
            test, judgement, judgement.standing.astype(np.int8), assessment, blame(judgement, assessment)
        )

    def executions(self, tests: Iterable[int]) -> dict[int, list[Execution]]:
        timeline = self._timeline
        found: dict[int, list[Execution]] = {test: [] for test in tests}
        ran = np.array([test for test in found if timeline.has_attempts(test)], np.intp)
        for test, series in each_series(timeline, ran):
            if (standings := self._standings.get(test)) is None:
                standings = judge(timeline, self._outage, series).standing
            found[test] = executions_of(timeline, series, standings)
        return found
