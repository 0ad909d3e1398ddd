"""Whether a test has stopped running, judged by how often it used to: some tests run only at night."""

from datetime import datetime

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, changes, rows_where, unique
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.summaries import SKIPPED
from flakeboard.domain.analysis.thresholds import (
    FAR_MORE,
    LOCAL_ABSENCE_SECONDS,
    MISSED_RUNS,
)
from flakeboard.domain.analysis.timeline import Timeline


class StopDetector:
    """Tests that ran in the same uploads get the same answer, so each is worked out once."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._known: dict[tuple[bytes, int | None], bool] = {}
        self._is_latest = ~timeline.local & (timeline.run > timeline.run.max(initial=0) - MISSED_RUNS)
        holds = np.zeros((len(timeline.variants), len(timeline.variant_numbers)), np.bool_)
        for number, variants in enumerate(timeline.variant_numbers):
            holds[variants, number] = True
        self._holds = holds[:, timeline.variant_set]  # by variant and upload

    def stopped_variants(self, series: Series, cached: Ints) -> frozenset[int]:
        """The variants in which the test was executed, and no longer is."""
        executed = series.failed | series.passed
        variants = np.bincount(series.variant[executed]) > 0
        variants[series.variant[executed & self._is_latest[series.upload]]] = False
        stopped = []
        for variant in rows_where(variants).tolist():
            present = series.upload[executed & (series.variant == variant)]
            if len(cached):
                present = unique(np.append(present, cached[self._holds[variant, cached]]))
            if self.has_stopped(present, variant):
                stopped.append(variant)
        return frozenset(stopped)

    def has_stopped(self, present: Ints, variant: int | None = None) -> bool:
        """`present` holds the uploads in which the test passed, failed or was cached, oldest first."""
        if not len(present):
            return False
        # What CI no longer runs guards nothing, whatever developers still run.
        timeline = self._timeline
        local = timeline.local[present]
        present = present[local == local.all()]
        if timeline.run[-1] - timeline.run[present[-1]] < MISSED_RUNS:
            return False
        key = present.tobytes(), variant
        if key not in self._known:
            self._known[key] = self._is_overdue(present) or (
                variant is not None and self._is_left_out(present, variant)
            )
        return self._known[key]

    def _is_overdue(self, present: Ints) -> bool:
        timeline = self._timeline
        local = timeline.local[present[0]]
        side = timeline.local == local
        if not _misses_runs(timeline, present, side):
            return False
        absent = timeline.at[side].max() - timeline.at[present[-1]]
        gaps = np.diff(timeline.at[present[changes(timeline.run[present])]])
        # A test that ran only once may be a weekly one, for all that is known.
        return bool(len(gaps) and absent >= max(FAR_MORE * gaps.max(), LOCAL_ABSENCE_SECONDS if local else 0))

    def _is_left_out(self, present: Ints, variant: int) -> bool:
        """Whether the variant has tested the default branch without it, in however short a time."""
        timeline = self._timeline
        peers = self._holds[variant] & ~timeline.local & (timeline.lineage.line == TRUNK)
        return _misses_runs(timeline, present[peers[present]], peers)


def _misses_runs(timeline: Timeline, present: Ints, among: Flags) -> bool:
    runs = timeline.run[among]
    runs = runs[changes(runs)]
    places = runs.searchsorted(unique(timeline.run[present]))
    if not len(places):
        return False
    missed = len(runs) - 1 - places[-1]
    return bool(missed >= MISSED_RUNS and missed > FAR_MORE * np.diff(places).max(initial=1))


def find_stopped(timeline: Timeline, stops: StopDetector, slots: Ints) -> dict[int, datetime]:
    """Those of these tests that have stopped running, each with when it last ran."""
    absent = np.zeros(len(timeline.slot), np.bool_)
    absent[timeline.tests[slots]] = True
    side = np.flatnonzero(timeline.local == timeline.local.all())
    latest = unique(timeline.run[side])[-MISSED_RUNS:]
    for row in side[np.isin(timeline.run[side], latest)].tolist():
        attempts = timeline.attempts[row]
        absent[attempts.test[attempts.outcome != SKIPPED]] = False
        absent[timeline.attempts.cached(row)] = False
    tests = rows_where(absent)
    tests = tests[timeline.recurring(tests)]

    def executed_in(row: int) -> Ints:
        attempts = timeline.attempts[row]
        tests: Ints = attempts.test[attempts.outcome != SKIPPED]
        return tests

    executed = timeline.cache.rows_of("executed", tests, timeline.rows_holding(tests), executed_in)
    cached = timeline.cached_rows(tests)
    last_runs: dict[tuple[int, int], datetime | None] = {}  # tests that ran alike share their arrays
    for test, rows in executed.items():
        if (key := (id(rows), id(cached[test]))) not in last_runs:
            has_stopped = stops.has_stopped(unique(np.append(rows, cached[test])))
            last_runs[key] = timeline.uploads[rows[-1]].at if has_stopped else None
    return {test: at for test, rows in executed.items() if (at := last_runs[id(rows), id(cached[test])])}
