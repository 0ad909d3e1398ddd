"""Reads the journals of one session of a JavaScript runner. probe/javascript/journal.cjs writes them."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Event = dict[str, Any]
TestKey = tuple[str, str, int]  # its file, its project, and its place among the declarations


@dataclass
class Span:
    """A period that belongs to one owner: an attempt, or a suite while its own hooks run."""

    begin: Event
    parent: "Span | None"
    end: Event | None = None
    notes: list[tuple[str, str]] = field(default_factory=list)
    leaked: set[str] = field(default_factory=set)

    def lineage(self) -> list["Span"]:
        """The outermost first."""
        return [*(self.parent.lineage() if self.parent else ()), self]


class Session:
    def __init__(self, folder: Path) -> None:
        self.runner = folder.name.partition("-")[0]
        self.spans: dict[str, Span] = {}
        self._events: dict[str, list[Event]] = defaultdict(list)
        owners: dict[str, list[Event]] = defaultdict(list)  # by journal, each change of owner
        events = sorted(_events_in(folder), key=lambda event: event["at"])
        last = next((event["at"] for event in events if event["event"] == "enough"), None)
        for event in events:
            if last is None or event["at"] <= last or event["event"] == "exit":
                self._events[event["event"]].append(event)
                if event["event"] in ("begin", "end"):
                    self._take_edge(event)
                    owners[event["journal"]].append(event)
        for event in self.all("note"):
            changes = owners[event["parent_journal"]]
            before = bisect_right(changes, event["at"], key=lambda change: change["at"])
            if before and (span := self.spans.get(changes[before - 1].get("owner", ""))):
                span.notes.append(note_of(event["note"]))
        for span_id, name in (leak for event in self.all("leaks") for leak in event["leaks"]):
            if span := self.spans.get(span_id):
                span.leaked.add(name)

    def all(self, kind: str) -> list[Event]:
        """In order of time."""
        return self._events[kind]

    def first(self, kind: str) -> Event:
        """Empty if there is none."""
        return next(iter(self.all(kind)), {})

    @property
    def sample(self) -> str:
        """Of node:test's own JUnit report, which differs between versions."""
        return str(self.first("sample").get("sample", ""))

    def as_attribute(self, text: str) -> str:
        """As read from the runner's own report. Some Nodes drop line ends and escape quotes twice."""
        text = text.replace('"', "&quot;") if "&amp;quot;" in self.sample else text
        return text.replace("\n", "") if self.sample and "&#10;" not in self.sample else text

    def unfinished(self) -> list[Span]:
        """Of the tests that were running when their process ended."""
        still_open = [span for span in self.spans.values() if span.end is None]
        above = {id(span.parent) for span in still_open}
        return [span for span in still_open if "test" in span.begin and id(span) not in above]

    def _take_edge(self, event: Event) -> None:
        if event["event"] == "begin":
            self.spans[event["span"]] = Span(event, self.spans.get(event.get("parent", "")))
        elif span := self.spans.get(event["span"]):
            span.end = event
            span.notes += map(note_of, event.get("notes", ()))


def key_of(event: Event) -> TestKey:
    test = event["test"]
    return test["file"], test.get("project") or "", test["place"]


def note_of(text: str) -> tuple[str, str]:
    kind, _, value = text.partition(" ")
    return kind, value


def _events_in(folder: Path) -> Iterator[Event]:
    for path in folder.glob("*.jsonl"):
        journal, _, parent = path.stem.partition("+")
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):  # cut off by a kill or a full disk
                    yield {**json.loads(line), "journal": journal, "parent_journal": parent}
