"""Durations side by side: a dot for each run and a tick at the median, on one logarithmic scale."""

from collections.abc import Mapping, Sequence
from math import ceil, floor, log10
from statistics import median

from markupsafe import Markup

from flakeboard.domain.appearances import HistoryEntry
from flakeboard.domain.findings import Divergence, Mark
from flakeboard.domain.origin import Env
from flakeboard.domain.wording import plural
from flakeboard.web.charts.svg import across, element, picture
from flakeboard.web.rendering.labels import label
from flakeboard.web.rendering.units import duration

ROW_HEIGHT = 46
# Reports round to milliseconds, and zero has no logarithm.
SHORTEST = 0.001
# Multiples of the golden ratio spread dots evenly, and alike on every load.
SPREAD = 0.618034


def durations(
    histories: Mapping[Env, Sequence[HistoryEntry]], divergence: Divergence | None = None
) -> Markup:
    """Of passes only. The machines to which a divergence is confined get a row of their own."""
    rows: dict[tuple[str, str], list[float]] = {}
    for env, entries in histories.items():
        for entry in entries:
            host = entry.upload.origin.host
            apart = divergence and env == divergence.side and host in divergence.hosts
            if entry.mark is Mark.PASSED and entry.seconds is not None:
                rows.setdefault((f"On {host}" if apart else label(env), env), []).append(entry.seconds)
    return _plot([(name, tone, seconds) for (name, tone), seconds in rows.items()]) if rows else Markup()


def _plot(rows: Sequence[tuple[str, str, Sequence[float]]]) -> Markup:
    """Each row has a name, a tone and its seconds."""
    powers = [_power(value) for _, _, seconds in rows for value in seconds]
    low = floor(min(powers))
    span = max(ceil(max(powers)) - low, 1)
    base = len(rows) * ROW_HEIGHT
    parts, summaries = _axis(low, span, base), []
    for index, (name, tone, seconds) in enumerate(rows):
        top = index * ROW_HEIGHT
        summaries.append(
            f"{name}: median {duration(median(seconds))} over {plural(len(seconds), 'pass', 'passes')}"
        )
        parts.append(element("text", summaries[-1], y=top + 12))
        parts.append(element("rect", class_="lane", y=top + 18, width="100%", height=22, rx=4))
        dots = (
            element(
                "circle", class_="dot", cx=_x(value, low, span), cy=top + 23 + n * SPREAD % 1 * 12, r=2.75
            )
            for n, value in enumerate(seconds)
        )
        parts.append(element("g", *dots, class_=f"tone-{tone}"))
        x = _x(median(seconds), low, span)
        parts.append(element("line", class_="median", x1=x, x2=x, y1=top + 19, y2=top + 39))
    return picture("; ".join(summaries), *parts, class_="chart", height=base + 14)


def _axis(low: int, span: int, base: int) -> list[Markup]:
    parts = []
    for step in range(span + 1):
        seconds = 10.0 ** (low + step)
        x = _x(seconds, low, span)
        anchor = "start" if step == 0 else "end" if step == span else "middle"
        parts.append(element("line", class_="rule", x1=x, x2=x, y1=base - 6, y2=base - 1))
        parts.append(element("text", duration(seconds), x=x, y=base + 10, text_anchor=anchor))
    return parts


def _power(seconds: float) -> float:
    # Stored durations are single precision, so 10 ms may come back a hair short.
    return round(log10(max(seconds, SHORTEST)), 4)


def _x(seconds: float, low: int, span: int) -> str:
    return across(0.015 + 0.97 * (_power(seconds) - low) / span)
