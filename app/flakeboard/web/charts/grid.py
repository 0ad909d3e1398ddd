"""Tests by runs, drawn a row at a time so that the names can be ordinary table cells."""

from collections.abc import Collection, Mapping, Sequence

from markupsafe import Markup

from flakeboard.domain.findings import Mark
from flakeboard.domain.records import Run
from flakeboard.domain.wording import plural
from flakeboard.web.charts.history import describe
from flakeboard.web.charts.svg import element
from flakeboard.web.rendering.labels import mark_label
from flakeboard.web.rendering.units import day, timestamp

NOT_RUN = "none"
PITCH = 17
CELL = 14
HEADER_HEIGHT = 52
BAR_HEIGHT = 30
COLUMNS_PER_DATE = 3  # the room that a date needs

_SQUARE = "m2 0h10q2 0 2 2v10q0 2-2 2h-10q-2 0-2-2v-10q0-2 2-2z"
# Paths within a cell, relative to its top left corner. An inner path cuts a hole.
_SHAPES: dict[str, str] = {
    Mark.PASSED: "m4 3h6q1 0 1 1v6q0 1-1 1h-6q-1 0-1-1v-6q0-1 1-1z",
    Mark.FAILED: _SQUARE + "m1 4 1-1 3 3 3-3 1 1-3 3 3 3-1 1-3-3-3 3-1-1 3-3z",
    Mark.PASSED_ON_RETRY: _SQUARE + "m10 2v10h-10z",
    Mark.SKIPPED: "m3 6h8v2h-8z",
    Mark.SET_ASIDE: _SQUARE + "m-.5 1.5h11v11h-11z",
    NOT_RUN: "m6 6h2v2h-2z",
}


def grid_header(runs: Sequence[Run], outages: Collection[int], runs_url: str) -> Markup:
    """Dates, and a bar of each run's failures. On a root scale, an outage does not flatten the rest."""
    most = max((run.attempts.failed for run in runs), default=0) or 1
    parts, dated = [], (-COLUMNS_PER_DATE, "")
    for column, run in enumerate(runs):
        left, failed = column * PITCH, run.attempts.failed
        if day(run.at) != dated[1] and dated[0] + COLUMNS_PER_DATE <= column:
            dated = column, day(run.at)
            parts.append(element("text", dated[1], x=left, y=11))
        height = max((failed / most) ** 0.5 * BAR_HEIGHT, 2)
        look = "ink tone-neutral" if run.id in outages else "wash tone-bad" if failed else "track"
        title = f"{_name(run)} · {plural(failed, 'failure')}{' · outage' if run.id in outages else ''}"
        parts.append(
            element(
                "a",
                element("title", title),
                element("rect", class_="hit", x=left - 1, y=16, width=PITCH - 1, height=HEADER_HEIGHT - 16),
                element(
                    "rect", class_=look, x=left, y=HEADER_HEIGHT - height, width=CELL, height=height, rx=2
                ),
                href=f"{runs_url}/{run.id}",
            )
        )
    return _band("Failures in each run", parts, len(runs), HEADER_HEIGHT)


def grid_row(marks: Mapping[int, Mark], runs: Sequence[Run], runs_url: str, test_id: int) -> Markup:
    """`marks` is keyed by run. Failures link to their runs; the keyboard reaches those through the header."""
    parts, plain = [], dict[str, list[int]]()
    for column, run in enumerate(runs):
        mark = marks.get(run.id, NOT_RUN)
        if mark in (NOT_RUN, Mark.PASSED, Mark.SKIPPED):
            plain.setdefault(mark, []).append(column)
            continue
        title = element("title", f"{mark_label(mark).capitalize()} · {_name(run)}")
        hit = element("rect", class_="hit", x=column * PITCH, width=CELL, height=CELL)
        link = f"{runs_url}/{run.id}?test={test_id}"
        parts.append(element("a", title, hit, _cells(mark, column), href=link, tabindex=-1))
    parts += [_cells(mark, *columns) for mark, columns in plain.items()]
    return _band(describe("".join(marks.values())), parts, len(runs), CELL)


def cell_symbol(mark: str) -> Markup:
    return element("svg", _cells(mark, 0), width=CELL, height=CELL, aria_hidden="true")


def _cells(mark: str, *columns: int) -> Markup:
    path = "".join(f"M{column * PITCH} 0{_SHAPES[mark]}" for column in columns)
    return element("path", class_=f"mark-{mark}", d=path, fill_rule="evenodd")


def _band(label: str, parts: Sequence[Markup], columns: int, height: int) -> Markup:
    size = {"width": (columns + 1) * PITCH, "height": height}
    return element("svg", *parts, class_="chart", role="group", aria_label=label, **size)


def _name(run: Run) -> str:
    origin = run.uploads[0].upload.origin
    return " · ".join(
        filter(None, (f"Run {run.id}", timestamp(run.at), origin.branch, (origin.commit or "")[:7]))
    )
