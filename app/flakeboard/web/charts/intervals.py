"""An estimated share: a dot on the band of its 95% interval."""

from markupsafe import Markup

from flakeboard.domain.findings import FlakeRate, Share
from flakeboard.web.charts.svg import across, element, picture
from flakeboard.web.units import bounds, percent


def interval_bar(estimate: FlakeRate | Share, tone: str = "flaky", top: float = 1.0) -> Markup:
    """`top` is the share at the right end of the track."""
    parts = [element("rect", class_="track", y=5, width="100%", height=2, rx=1)]
    label = "No runs"
    if estimate.runs:
        value = estimate.value if isinstance(estimate, FlakeRate) else estimate.count / estimate.runs
        low, middle, high = (min(share / (top or 1), 1) for share in (estimate.low, value, estimate.high))
        label = f"{percent(value)}, 95% interval {bounds(estimate)}"
        parts += [
            element("rect", class_="wash", x=across(low), y=2, width=across(high - low), height=8, rx=4),
            element("circle", class_="ink", cx=across(middle), cy=6, r=4),
        ]
    return picture(label, element("title", label), *parts, class_=f"chart interval tone-{tone}", height=12)
