"""Tests that failed only in outages. There can be thousands, so their whole series are never read."""

from collections.abc import Iterator
from functools import cache
from itertools import starmap

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, distinct
from flakeboard.domain.analysis.series import ATTEMPTS_AT_ONCE, Pick, gather, picks_of
from flakeboard.domain.analysis.summaries import PASSED
from flakeboard.domain.analysis.timeline import CACHED, Timeline
from flakeboard.domain.analysis.verdicts.assessment import FAILURES_KEPT, mark_all
from flakeboard.domain.analysis.verdicts.judgement import OUTAGE
from flakeboard.domain.analysis.verdicts.rates import flake_rate
from flakeboard.domain.findings import STRIP_LENGTH, Assessment, FailedExecution, FlakeRate, Standing, Verdict
from flakeboard.domain.wording import times

_Strip = tuple[str, int]  # its marks, and the latest upload in it that executed the test
_BLANK = ("", 0)


def assess_outage_only(timeline: Timeline, outage: Flags, slots: Ints) -> dict[int, Assessment]:
    at_once = ATTEMPTS_AT_ONCE // (STRIP_LENGTH + distinct(timeline.run[outage])) + 1
    assessments: dict[int, Assessment] = {}
    for start in range(0, len(slots), at_once):
        assessments |= _assess(timeline, outage, slots[start : start + at_once])
    return assessments


def _assess(timeline: Timeline, outage: Flags, slots: Ints) -> dict[int, Assessment]:
    ci, local = (_strips(timeline, slots, local=side) for side in (False, True))
    during = gather(timeline, picks_of(timeline, timeline.tests[slots], np.flatnonzero(outage)))
    slot = timeline.slot[during.test]
    size = len(timeline.tests)
    passed_outside = timeline.counts[timeline.tests, :, PASSED].sum(axis=1) - np.bincount(
        slot[during.passed], minlength=size
    )
    executed_during = np.bincount(slot[during.passed | during.failed], minlength=size)
    passes, set_aside = (
        dict(zip(timeline.tests[slots].tolist(), column[slots].tolist(), strict=True))
        for column in (passed_outside, executed_during)
    )

    @cache  # an outage fails many tests in one way, and they share one assessment
    def assessment(
        failures: tuple[tuple[int, int, int], ...], passed: int, set_aside: int, ci: _Strip, local: _Strip
    ) -> Assessment:
        verdict, reason, rate = _summed_up(passed, len(failures), set_aside)
        last_failed = failures[-1][0]
        return Assessment(
            verdict=verdict,
            reason=reason,
            flake_rate=rate,
            failures=tuple(starmap(judged, failures[-FAILURES_KEPT:])),
            recent_ci=ci[0],
            recent_local=local[0],
            last_failed_at=timeline.uploads[last_failed].at,
            last_run_at=timeline.uploads[max(ci[1], local[1], last_failed)].at,
        )

    @cache
    def judged(row: int, variant: int, signature: int) -> FailedExecution:
        return FailedExecution(
            timeline.uploads[row].id, timeline.variants[variant], signature, Standing.OUTAGE
        )

    failed = during[during.failed]
    failures = tuple(
        zip(failed.upload.tolist(), failed.variant.tolist(), failed.signature.tolist(), strict=True)
    )
    return {
        test: assessment(
            failures[rows], passes[test], set_aside[test], ci.get(test, _BLANK), local.get(test, _BLANK)
        )
        for test, rows in failed.spans()
    }


def _summed_up(passed: int, failed: int, set_aside: int) -> tuple[Verdict, str, FlakeRate | None]:
    if not passed:
        return Verdict.UNKNOWN, "Executed only during outages.", None
    reason = f"Passed {times(passed)}. Failed only where it does not count: {times(failed)} in outages."
    return Verdict.STABLE, reason, flake_rate(0, passed, set_aside)


def _strips(timeline: Timeline, slots: Ints, *, local: bool) -> dict[int, _Strip]:
    """Each test's strip on one side. That of a test which has not run lately is kept from pass to pass."""
    cache, tests = timeline.cache, timeline.tests[slots]
    before, kept = cache.tables(("strips", local))
    lasts = timeline.spans[local].last
    for test in before.keys() & tests.tolist():
        (marks, executed), first, last = before[test]
        if first >= cache.dropped and last - cache.dropped == lasts[test] < cache.unchanged:
            kept[test] = (marks, max(executed - cache.dropped, 0)), first - cache.dropped, lasts[test]

    picks = _latest_picks(timeline, tests[np.isin(tests, list(kept), invert=True)], local=local)
    series = gather(timeline, reversed(list(picks)))
    letters = mark_all(series.failed, series.passed, np.full(len(series), OUTAGE))
    spans = list(series.spans())
    starts = np.array([rows.start for _, rows in spans], np.intp)
    latest = np.maximum.reduceat(np.where(series.failed | series.passed, series.upload, 0), starts).tolist()
    firsts = np.minimum.reduceat(series.upload, starts).tolist()
    for (test, rows), executed, first in zip(spans, latest, firsts, strict=True):
        kept[test] = (letters[rows][-STRIP_LENGTH:], executed), first, lasts[test]
    return {test: kept[test][0] for test in kept.keys() & tests.tolist()}


def _latest_picks(timeline: Timeline, tests: Ints, *, local: bool) -> Iterator[Pick]:
    room = np.zeros(len(timeline.slot), np.intp)
    room[tests] = np.minimum(timeline.counts[tests, int(local), :CACHED].sum(axis=1), STRIP_LENGTH)
    rows, spans = np.flatnonzero(timeline.local == local), timeline.spans[local]
    unfilled = tests[room[tests] > 0]
    row = len(timeline)
    # Tests that no longer run are looked for only from their last upload back.
    while len(unfilled) and (earlier := rows.searchsorted(min(row, spans.last[unfilled].max() + 1))):
        row = int(rows[earlier - 1])
        attempts = timeline.attempts[row]
        if len(places := (room.take(attempts.test) > 0).nonzero()[0]):
            yield Pick(row, places, attempts)
            np.subtract.at(room, attempts.test[places[attempts.retry[places] == 0]], 1)
            unfilled = unfilled[(room[unfilled] > 0) & (spans.first[unfilled] < row)]
