"""A share of runs as a bar."""

from markupsafe import Markup

from flakeboard.web.charts.svg import across, element, picture
from flakeboard.web.units import percent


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
