"""A test's history on one side, large enough that each mark is a link to its run."""

from collections.abc import Sequence

from markupsafe import Markup

from flakeboard.domain.appearances import FAILING_MARKS, HISTORY_LENGTH, HistoryEntry
from flakeboard.web.charts.strips import HEIGHT, PITCH, describe, shape
from flakeboard.web.charts.svg import element
from flakeboard.web.labels import mark_label, why_not_counted
from flakeboard.web.units import duration, timestamp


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
        entry.set_aside_as and why_not_counted(entry.set_aside_as),
        timestamp(entry.upload.at),
        origin.branch,
        origin.commit and origin.commit[:7],
        entry.variant,
        origin.host,
        None if entry.seconds is None else duration(entry.seconds),
    )
    return " · ".join(filter(None, facts))
