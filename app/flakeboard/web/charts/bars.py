"""Bars over time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count

from markupsafe import Markup

from flakeboard.domain.analysis.result import Day
from flakeboard.domain.wording import plural
from flakeboard.web.charts.svg import across, element
from flakeboard.web.rendering.units import HOUR, MINUTE, day, duration, number

TOP = 8
PLOT_HEIGHT = 112
BASE = TOP + PLOT_HEIGHT
HEIGHT = BASE + 22
MOST_LABELS = 4
MARKER_ROW = 15
# With few bars, each stays this narrow and does not grow into a block.
WIDEST_BAR = 0.05


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    description: str
    parts: tuple[tuple[str, float], ...]  # classes and a height, from the bottom up
    link: str | None = None


@dataclass(frozen=True, slots=True)
class Marker:
    """A labelled line across the bars."""

    label: str
    tone: str
    place: float  # as a share of the width


def daily_runs(days: Sequence[Day], runs_url: str) -> Markup:
    bars = [
        Bar(
            day(each.day),
            f"a flake in {each.flaky_runs} of {plural(each.runs, 'run')}; {each.red_runs} turned red",
            (
                ("ink tone-bad", each.red_runs),
                ("ink tone-flaky", each.flaky_runs - each.red_runs),
                ("wash tone-neutral", each.runs - each.flaky_runs),
            ),
            f"{runs_url}?env=ci&day={each.day}" if each.runs else None,
        )
        for each in _without_gaps(days)
    ]
    return bar_chart("CI runs a day", bars, number, unit=1)


def daily_time_lost(days: Sequence[Day], runs_url: str) -> Markup:
    bars = [
        Bar(
            day(each.day),
            f"{duration(each.seconds_lost)} lost",
            (("ink tone-accent", each.seconds_lost),),
            f"{runs_url}?flakes=time&day={each.day}" if each.seconds_lost else None,
        )
        for each in _without_gaps(days)
    ]
    most = max((each.seconds_lost for each in days), default=0)
    unit = HOUR if most > 2 * HOUR else MINUTE if most > 2 * MINUTE else 1
    return bar_chart("Time lost a day", bars, duration, unit)


def _without_gaps(days: Sequence[Day]) -> list[Day]:
    known: dict[date, Day] = {each.day: each for each in days}
    if not known:
        return []
    first = min(known)
    dates = (first + timedelta(offset) for offset in range((max(known) - first).days + 1))
    return [known.get(each) or Day(each, 0, 0, 0, 0.0) for each in dates]


def bar_chart(
    name: str, bars: Sequence[Bar], write: Callable[[float], str], unit: float, markers: Sequence[Marker] = ()
) -> Markup:
    top = _round_top(max((sum(height for _, height in bar.parts) for bar in bars), default=0), unit)
    parts = []
    for share in (0, 0.5, 1):
        y = BASE - share * PLOT_HEIGHT
        parts.append(element("line", class_="rule", x2="100%", y1=y, y2=y))
        parts.append(element("text", write(top * share), x=-8, y=y + 4, text_anchor="end"))
    every = -(-len(bars) // MOST_LABELS)
    for index, bar in enumerate(bars):
        middle = (index + 0.5) / len(bars)
        parts.append(_column(bar, middle, 1 / len(bars), top))
        if index % every == every // 2:
            parts.append(element("text", bar.label, x=across(middle), y=HEIGHT - 4, text_anchor="middle"))
    # Each marker has a line of its own above the plot, so that no two labels collide.
    above = MARKER_ROW * len(markers)
    return element(
        "svg",
        element("g", *parts, transform=f"translate(0 {above})"),
        *(_marker(marker, row * MARKER_ROW, above + BASE) for row, marker in enumerate(markers)),
        class_="chart with-axis",
        height=above + HEIGHT,
        role="group",
        aria_label=name,
    )


def _marker(marker: Marker, top: int, bottom: int) -> Markup:
    x, to_the_left = across(marker.place), marker.place > 0.5
    beside = {"dx": -6, "text_anchor": "end"} if to_the_left else {"dx": 6}
    line = element("line", x1=x, x2=x, y1=top + 2, y2=bottom)
    return element(
        "g",
        line,
        element("text", marker.label, x=x, y=top + 11, **beside),
        class_=f"marker tone-{marker.tone}",
    )


def _column(bar: Bar, middle: float, slot: float, top: float) -> Markup:
    width = min(slot * 0.68, WIDEST_BAR)
    parts = [
        element("title", f"{bar.label}: {bar.description}"),
        element("rect", class_="hit", x=across(middle - slot / 2), width=across(slot), height=BASE),
    ]
    y = float(BASE)
    for classes, value in bar.parts:
        if value > 0:
            height = max(value / top * PLOT_HEIGHT, 2)
            y -= height
            place = {"x": across(middle - width / 2), "y": y, "width": across(width), "height": height - 0.75}
            parts.append(element("rect", class_=classes, rx=1.5, **place))
    return element("a", *parts, href=bar.link) if bar.link else element("g", *parts, role="img")


def _round_top(highest: float, unit: float) -> float:
    """The least round number of units that holds the highest bar, and whose half is round too."""
    tops = (step * 10.0**power * unit for power in count() for step in (2, 4, 6, 8, 10))
    return next(top for top in tops if top >= highest)
