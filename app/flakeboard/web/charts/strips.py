"""A history as a row of marks, oldest first. Each kind of mark has a shape of its own as well as a colour."""

from collections import Counter
from functools import lru_cache

from markupsafe import Markup

from flakeboard.domain.findings import Mark
from flakeboard.web.charts.svg import element, picture
from flakeboard.web.labels import mark_label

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
