"""Works out a JavaScript session's attempts: their outcomes, their names and what each did."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from flakeboard.domain.hazards.observations import WORKING_DIRECTORY
from flakeboard.probe.observer import watcher
from flakeboard.probe.observer.places import Places
from flakeboard.probe.observer.records import Condenser, Note, as_json, merge
from flakeboard.probe.observer.surroundings import Surroundings
from flakeboard.runner.javascript.journals import Event, Session, Span, TestKey, key_of, note_of

_MKDTEMP_ENDING = re.compile(r"[A-Za-z0-9]{6}(?=$|[/\\])")


@dataclass(frozen=True)
class ReportedNames:
    """As the runner's own JUnit report has them."""

    suites: tuple[str, ...]
    classname: str
    name: str
    file: str | None = None
    variant: str | None = None


@dataclass
class JavaScriptAttempt:
    event: Event
    names: ReportedNames
    retry: int = 0
    occurrence: int = 1

    @property
    def source(self) -> str:
        try:
            return Path(os.path.relpath(self.event["test"]["file"])).as_posix()
        except ValueError:  # on another drive
            return str(self.event["test"]["file"])

    @property
    def full_name(self) -> str:
        """What `Steering.only` takes."""
        return f"{self.source}::{' > '.join(self.event['test']['titles'])}"

    @property
    def failed(self) -> bool:
        return bool(self.event["outcome"] == "failed")


def attempts_of(session: Session, crashes: Iterable[Event]) -> list[JavaScriptAttempt]:
    """In order of time. The runner's final results fill in for the tests that the probe did not reach."""
    by_test: dict[TestKey, list[Event]] = defaultdict(list)
    for event in (*session.all("attempt"), *crashes):
        earlier = by_test[key_of(event)]
        earlier[:] = [event] if event.get("replaces") else [*earlier, event]
    seen_files = {key[0] for key in by_test}
    results = {
        key_of(event): event
        for event in session.all("result")
        if not (event.get("forUnseenFile") and event["test"]["file"] in seen_files)
    }
    for key, result in results.items():
        own = by_test[key] = by_test[key] or [result]
        if result["outcome"] == "failed" and all(event["outcome"] != "failed" for event in own):
            own[-1] = {**own[-1], "outcome": "failed", "failure": result["failure"]}
        if failed := [event for event in own if event["outcome"] == "failed"]:
            failed[-1].update({name: result[name] for name in ("attachments", "output") if name in result})

    attempts: list[JavaScriptAttempt] = []
    for key, events in by_test.items():
        names = names_of(results.get(key, events[0])["test"].get("junit"), session)
        before = None
        for event in [event for event in events if event["outcome"] != "skipped"] or events[:1]:
            attempt = JavaScriptAttempt(event, names)
            if not names.name:  # Vitest's main process, which knows the names, has died
                titles = " > ".join(event["test"]["titles"])
                attempt.names = ReportedNames((attempt.source,), attempt.source, titles)
            if before and before.failed and before.event.get("repeat") == event.get("repeat"):
                attempt.retry = before.retry + 1
            attempts.append(before := attempt)
    _number_namesakes(attempts, session.runner)
    return sorted(attempts, key=lambda attempt: attempt.event["at"])


def names_of(junit: Event | None, session: Session) -> ReportedNames:
    junit = junit or {}
    suites = tuple(junit.get("suites", ()))
    names = ReportedNames(
        suites, junit.get("classname", ""), junit.get("name", ""), junit.get("file"), junit.get("variant")
    )
    if session.runner != "node":
        return names
    suites = tuple(map(session.as_attribute, suites))
    classname, name = map(session.as_attribute, (names.classname, names.name))
    return ReportedNames(suites, classname, name, names.file if "file=" in session.sample else None)


def _number_namesakes(attempts: list[JavaScriptAttempt], runner: str) -> None:
    """As junit/duplicates.py numbers them in the runner's own report, whatever order they ran in here."""
    if runner == "playwright":  # it refuses two tests of one name
        return
    tests = {key_of(attempt.event): attempt.names for attempt in attempts}
    suites: dict[object, list[str]] = defaultdict(list)
    namesakes: dict[object, list[TestKey]] = defaultdict(list)

    def suite_of(key: TestKey) -> object:
        return (key[:2], tests[key].suites) if tests[key].suites else None

    for key, names in tests.items():
        suites[suite_of(key)].append(names.name)
        # In Vitest's report, a file that two projects run is one suite that comes again.
        namesakes[names, key[1] if runner == "vitest" else None].append(key)
    ordered = sorted(suites, key=lambda suite: sorted(suites[suite]))
    ranks = {suite: rank for rank, suite in enumerate(ordered)}
    numbers = {
        key: number
        for keys in namesakes.values()
        for number, key in enumerate(sorted(keys, key=lambda key: (ranks[suite_of(key)], key)), start=1)
    }
    for attempt in attempts:
        attempt.occurrence = numbers[key_of(attempt.event)]


class ObservationCondenser:
    """Condenses notes with the code that pytest's probe uses, so that both give the same records."""

    def __init__(self, session: Session, surroundings: Surroundings) -> None:
        own_folders = [folder for event in session.all("unwatched") for folder in event["folders"]]
        places = Places(surroundings.root, surroundings.home, [*surroundings.temporary, *own_folders])
        self.condenser = Condenser(surroundings, places)
        self._session = session
        self._condensed: dict[tuple[Note, ...], dict[str, set[str]]] = {}
        # A suite that checks with a library which the probe does not know has no counts, and not zeros.
        self.has_counts = any(span.end and span.end.get("assertions") for span in session.spans.values())

    def of(self, attempt: JavaScriptAttempt) -> tuple[str | None, int | None]:
        """Its record, and how many assertions it executed. None for what was not observed."""
        span = self._session.spans.get(attempt.event.get("span", ""))
        if span is None or span.end is None or span.end.get("overlaps"):
            return None, None
        notes = (
            *(note for each in span.lineage() for note in each.notes),
            *map(note_of, attempt.event.get("notes", ())),
        )
        if notes not in self._condensed:
            self._condensed[notes] = self.condenser.condense(_with_random_names(notes))
        record = {"leaked": {name if name == WORKING_DIRECTORY else f"${name}" for name in span.leaked}}
        merge(record, self._condensed[notes])
        if any(map(_overflowed, span.lineage())):
            merge(record, {"unseen": {"overflow"}})
        return as_json(record), span.end.get("assertions") if self.has_counts else None


def _overflowed(span: Span) -> bool:
    return bool(span.end and span.end.get("overflow"))


def _with_random_names(notes: tuple[Note, ...]) -> list[Note]:
    """`mkdtemp` is noted before it has chosen a name, so the name is taken from the paths that follow."""
    made: dict[Note, None] = {}
    for prefix in {path for kind, path in notes if kind == watcher.RANDOM_NAME}:
        for _, path in notes:
            if path.startswith(prefix) and (ending := _MKDTEMP_ENDING.match(path, len(prefix))):
                folder = path[: ending.end()]
                made |= {(watcher.RANDOM_NAME, folder): None, (watcher.CREATED, f"{folder}/"): None}
    return [*made, *(note for note in notes if note[0] != watcher.RANDOM_NAME)]
