"""Prints the sorted failures of a command's uploads."""

from collections.abc import Sequence

from flakeboard.cli._terminal import Terminal, count
from flakeboard.wire.summaries import Section

_LABELS = {
    "new": ("New", "red"),
    "made_flaky": ("Flaky", "red"),
    "known_flaky": ("Known", "yellow"),
    "broken": ("Broken", "yellow"),
    "outage": ("Outage", "yellow"),
}
_SHOWN = 10
_SHOWN_OF_AN_OUTAGE = 3


def show_sections(terminal: Terminal, found: Sequence[Section]) -> None:
    for section in found:
        label, colour = _LABELS[section.group]
        what = "" if section.group in ("new", "outage") else f", {section.heading.lower()}"
        terminal.say(label, f"{count(section.total, 'failure')}{what}. {section.note}".strip(), colour)
        shown = section.entries[: _SHOWN_OF_AN_OUTAGE if section.group == "outage" else _SHOWN]
        for entry in shown:
            terminal.say("", f"{entry.name}: {entry.facts}" if entry.facts else entry.name)
            terminal.say("", f"  {entry.message}")
            terminal.say("", f"  {entry.ruling} {entry.link}" if entry.ruling else f"  {entry.link}")
        if section.total > len(shown):
            terminal.say("", f"and {section.total - len(shown):,} more")
