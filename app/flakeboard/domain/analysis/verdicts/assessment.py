"""Everything that can be said of a test from its own executions, and its latest ones as a strip of marks."""

from collections.abc import Sequence

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, count, rows_where
from flakeboard.domain.analysis.result import Execution
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.summaries import FAILED, PASSED
from flakeboard.domain.analysis.thresholds import FAR_MORE
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.analysis.verdicts.judgement import OUTAGE, STANDINGS, WORK_IN_PROGRESS, JudgedHistory
from flakeboard.domain.analysis.verdicts.rates import flake_rate, onset_of, recent_rates, trend
from flakeboard.domain.analysis.verdicts.reasons import (
    no_longer_run_on,
    verdict_of,
    verdict_of_collection_error,
)
from flakeboard.domain.analysis.verdicts.stopped import StopDetector
from flakeboard.domain.findings import STRIP_LENGTH, Assessment, FailedExecution, Mark, VariantRate, Verdict
from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT, Attempts
from flakeboard.domain.parsed_reports import Outcome

FAILURES_KEPT = 300
_LETTERS = np.array(
    [ord(mark) for mark in (Mark.SKIPPED, Mark.PASSED, Mark.FAILED, Mark.PASSED_ON_RETRY)], np.uint8
)
_IS_SET_ASIDE = np.isin(np.arange(len(STANDINGS)), (OUTAGE, WORK_IN_PROGRESS))


def is_collection_error(timeline: Timeline, test: int) -> bool:
    names = timeline.history.names.get(test)
    return names is not None and names.is_collection_error


def assess(test: int, judgement: JudgedHistory, stops: StopDetector, cached: Ints) -> Assessment:
    series, history, sample = judgement.series, judgement.history, judgement.sample
    timeline = history.timeline
    # Some runners report a package's set-up when it passes too, and then it is a test like any other.
    collection_error = is_collection_error(timeline, test) and len(history) > 0 and not series.passed.any()
    onset = onset_of(judgement)
    verdict, reason, breakage = (
        verdict_of_collection_error(judgement)
        if collection_error
        else verdict_of(judgement, onset, cached=len(cached) > 0)
    )
    executed = series.upload[series.failed | series.passed]
    failures = rows_where(series.failed)[-FAILURES_KEPT:]
    rate = flake_rate(count(history.failed & sample), count(sample), len(executed) - count(sample))
    local = timeline.local[series.upload]
    in_ci, locally = rows_where(~local)[-STRIP_LENGTH:], rows_where(local)[-STRIP_LENGTH:]
    recent = np.concatenate([in_ci, locally])
    marks = mark_all(series.failed[recent], series.passed[recent], judgement.standing[recent])
    recent_rate, variants = (None, ()) if collection_error else recent_rates(judgement)
    stopped_running = not collection_error and stops.has_stopped(
        np.sort(np.append(executed, cached), kind="stable")
    )

    columns = series.upload, series.variant, series.signature, judgement.standing
    return Assessment(
        verdict=verdict,
        reason=reason,
        flake_rate=None if collection_error else rate,
        trend=() if collection_error else trend(history.at[sample], history.failed[sample]),
        breakage=breakage,
        failures=tuple(
            FailedExecution(
                timeline.uploads[row].id, timeline.variants[variant], signature, STANDINGS[standing]
            )
            for row, variant, signature, standing in zip(
                *(c[failures].tolist() for c in columns), strict=True
            )
        ),
        recent_ci=marks[: len(in_ci)],
        recent_local=marks[len(in_ci) :],
        last_failed_at=timeline.uploads[series.upload[failures[-1]]].at if len(failures) else None,
        last_run_at=timeline.uploads[executed[-1]].at if len(executed) else None,
        stopped_running=stopped_running,
        recent_rate=recent_rate,
        variants=variants,
        worst_variant=_far_worse(variants),
        stopped_variants=() if collection_error or stopped_running else no_longer_run_on(judgement),
        onset=onset,
        stopped_flaking=verdict is Verdict.STABLE and judgement.period.ended is not None,
    )


def _far_worse(variants: Sequence[VariantRate]) -> VariantRate | None:
    if len(variants) > 1 and variants[0].recent.failures > 1:
        return variants[0] if variants[0].recent.value >= FAR_MORE * variants[-1].recent.value else None
    return None


def executions_of(timeline: Timeline, series: Series, standings: Ints) -> list[Execution]:
    outcomes = tuple(Outcome)
    executions = []
    columns = series.upload, series.variant, series.first, series.last, series.seconds, series.assertions
    rows = zip(*(column.tolist() for column in (*columns, series.failed, standings)), strict=True)
    for number, (row, variant, first, last, seconds, assertions, failed, standing) in enumerate(rows):
        signatures: tuple[int, ...] = ()
        if failed and series.retries[number] > (last == PASSED):  # several attempts may have failed
            signatures = _signatures(
                timeline.attempts[row], series.start.item(number), series.retries.item(number)
            )
        elif failed:
            signatures = (series.signature.item(number),)
        executions.append(
            Execution(
                upload=timeline.uploads[row],
                variant=timeline.variants[variant],
                first=outcomes[first],
                last=outcomes[last],
                signatures=signatures,
                seconds=seconds if seconds >= 0 else None,
                assertions=None if assertions == UNKNOWN_COUNT else assertions,
                standing=STANDINGS[standing],
            )
        )
    return executions


def _signatures(attempts: Attempts, start: int, retries: int) -> tuple[int, ...]:
    same = attempts.test[start:] == attempts.test[start]
    if attempts.variant is not None:
        same &= attempts.variant[start:] == attempts.variant[start]
    places = start + np.flatnonzero(same)[: retries + 1]
    failed = places[attempts.outcome[places] == FAILED]
    return (
        (NO_ID,) * len(failed) if attempts.signature is None else tuple(attempts.signature[failed].tolist())
    )


def mark_all(failed: Flags, passed: Flags, standing: Ints) -> str:
    letters = _LETTERS[2 * failed + passed]
    letters[failed & _IS_SET_ASIDE[standing]] = ord(Mark.SET_ASIDE)
    return letters.tobytes().decode()
