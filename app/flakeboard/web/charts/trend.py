"""A test's flake rate over time, with where the flake began and where it was fixed."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import gcd

from markupsafe import Markup

from flakeboard.domain.cases.case import Case
from flakeboard.domain.findings import Assessment, TrendPoint
from flakeboard.web.charts.bars import Bar, Marker, bar_chart
from flakeboard.web.units import day, percent, plural

# Drawn at the least height, so that a day of passes differs from a day without runs.
ALL_PASSED = ("mark-p", 1e-9)


def trend(assessment: Assessment, case: Case | None = None) -> Markup:
    """Nothing, unless it has flaked and has run on more than one day."""
    points = {point.start: point for point in assessment.trend}
    if len(points) < 2 or not any(point.failures for point in points.values()):
        return Markup()
    first = min(points)
    step = timedelta(gcd(*((start - first).days for start in points)))
    starts = [first + step * number for number in range((max(points) - first) // step + 1)]
    span = step * len(starts)
    markers = [
        Marker(f"{text} {day(at)}", tone, min((at - first) / span, 1))
        for at, text, tone in sorted(_turning_points(assessment, case))
        if at >= first
    ]
    bars = [_bar(start, points.get(start)) for start in starts]
    return bar_chart("Flake rate over time", bars, percent, unit=0.01, markers=markers)


def _bar(start: datetime, point: TrendPoint | None) -> Bar:
    if point is None:
        return Bar(day(start), "no runs", ())
    height = ("ink tone-flaky", point.failures / point.runs) if point.failures else ALL_PASSED
    return Bar(day(start), f"failed {point.failures} of {plural(point.runs, 'run')}", (height,))


def _turning_points(assessment: Assessment, case: Case | None) -> Iterator[tuple[datetime, str, str]]:
    if onset := assessment.onset:
        yield onset.at, "Got worse" if onset.before.count else "Began", "bad"
    if case and (tried := [each.fix_seen_at for each in case.refuted if each.fix_seen_at]):
        yield tried[-1], "Failed fix,", "neutral"
    fix = case.verification.fix if case and case.verification else None
    if case and fix and (at := fix.landed_at or fix.seen_at):
        yield at, "Fixed" if case.verified else "Fix on trial since", "good"
    elif assessment.stopped_flaking:
        yield max(point.start for point in assessment.trend if point.failures), "Last flaked", "good"
