"""One test's history: a strip of marks, its flake rate over time, and a share of runs.

Each kind of mark has a shape of its own as well as a colour.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from math import gcd

from markupsafe import Markup

from flakeboard.domain.appearances import FAILING_MARKS, HISTORY_LENGTH, HistoryEntry
from flakeboard.domain.cases.case import Case
from flakeboard.domain.findings import Assessment, Mark, TrendPoint
from flakeboard.domain.wording import plural
from flakeboard.web.charts.bars import Bar, Marker, bar_chart
from flakeboard.web.charts.svg import across, element, picture
from flakeboard.web.rendering.labels import mark_label, why_not_counted
from flakeboard.web.rendering.units import day, duration, percent, timestamp

SLOTS = 30
PITCH = 6
HEIGHT = 12

# Paths within a cell 4 wide and 12 high, relative to its top left corner.
SHAPES: dict[str, str] = {
    Mark.PASSED: "m0 6h4v6h-4z",
    Mark.FAILED: "h4v12h-4z",
    Mark.PASSED_ON_RETRY: "h4v4h-4zm0 6h4v6h-4z",
    Mark.SKIPPED: "m0 10h4v2h-4z",
    Mark.SET_ASIDE: "h4v12h-4zm1 1h2v10h-2z",
}

# Drawn at the least height, so that a day of passes differs from a day without runs.
ALL_PASSED = ("mark-p", 1e-9)


def shape(mark: str, *lefts: int) -> Markup:
    """All marks of one kind are one path, which keeps a board of hundreds of strips small."""
    return element("path", class_=f"mark-{mark}", d="".join(f"M{left} 0{SHAPES[mark]}" for left in lefts))


def describe(marks: str) -> str:
    counts = Counter(marks)
    return "; ".join(f"{counts[mark]} {mark_label(mark)}" for mark in Mark if counts[mark]) or "no runs"


@lru_cache(maxsize=4096)
def strip(marks: str, name: str) -> Markup:
    """The latest marks, with the newest at the right edge."""
    shown = marks[-SLOTS:]
    lefts: dict[str, list[int]] = {}
    for slot, mark in enumerate(shown, SLOTS - len(shown)):
        lefts.setdefault(mark, []).append(slot * PITCH)
    label = f"{name}: {describe(shown)}"
    return picture(
        label,
        element("title", label),
        *(shape(mark, *places) for mark, places in lefts.items()),
        class_="strip",
        width=SLOTS * PITCH,
        height=HEIGHT,
        viewBox=f"0 0 {SLOTS * PITCH} {HEIGHT}",
        preserveAspectRatio="none",
    )


def mark_symbol(mark: str) -> Markup:
    return element("svg", shape(mark, 0), width=4, height=HEIGHT, aria_hidden="true")


def history(entries: Sequence[HistoryEntry], name: str, runs_url: str, test_id: int) -> Markup:
    """A failure leads to its own text in its run, and any other mark to the whole run."""
    first = HISTORY_LENGTH - len(entries)
    links = (
        element(
            "a",
            element("title", _describe(entry)),
            element("rect", class_="hit", x=slot * PITCH - 1, width=PITCH, height=HEIGHT),
            shape(entry.mark, slot * PITCH),
            href=f"{runs_url}/{entry.upload.run}"
            + (f"?test={test_id}" if entry.mark in FAILING_MARKS else ""),
            # The keyboard stops only where something happened.
            tabindex=None if entry.mark in FAILING_MARKS else -1,
        )
        for slot, entry in enumerate(entries, first)
    )
    return element(
        "svg",
        *links,
        class_="chart",
        height=26,
        viewBox=f"0 0 {HISTORY_LENGTH * PITCH - 2} {HEIGHT}",
        preserveAspectRatio="none",
        role="group",
        aria_label=f"{name}: {describe(''.join(entry.mark for entry in entries))}",
    )


def _describe(entry: HistoryEntry) -> str:
    origin = entry.upload.origin
    facts = (
        mark_label(entry.mark).capitalize(),
        entry.not_counted_as and why_not_counted(entry.not_counted_as),
        timestamp(entry.upload.at),
        origin.branch,
        origin.commit and origin.commit[:7],
        entry.variant,
        origin.host,
        None if entry.seconds is None else duration(entry.seconds),
    )
    return " · ".join(filter(None, facts))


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


def share_bar(share: float | None, tone: str, top: float | None = None) -> Markup:
    """`top` is the share at the right end. Without it the bar lies on a track that stands for 100%."""
    label = "No runs" if share is None else f"{percent(share)} of runs"
    parts = [element("title", label)]
    if top is None:
        parts.append(element("rect", class_="track", width="100%", height=6, rx=3))
    if share:
        parts.append(
            element("rect", class_="ink", width=across(max(share / (top or 1), 0.01)), height=6, rx=3)
        )
    return picture(label, *parts, class_=f"chart tone-{tone}", height=6)
