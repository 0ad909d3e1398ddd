"""Observes the process that executes tests, and decides which test each act belongs to."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import leaks
from .assertions import AssertionCounter
from .gaps import Gaps
from .journal import Journal
from .lookups import watch_lookups
from .places import Places
from .real import Real
from .records import Condenser, Note, Record, as_json, merge
from .startup import CHILDREN_FOLDER_PREFIX, write_children_folder
from .surroundings import Surroundings
from .watcher import OPENED, Watcher

_MOST_NOTES = 5000  # bounds the memory and time that a test which walks a huge tree can cost


class _Span:
    """A period that belongs to one owner: an attempt, or a wider-scoped fixture's set-up or tear-down."""

    def __init__(self, checks: int) -> None:
        self.notes: dict[Note, None] = {}
        self.state = leaks.current_state()
        self.checks = checks

    def note(self, kind: str, value: str) -> None:
        if len(self.notes) < _MOST_NOTES:
            self.notes[kind, value] = None


class Observer:
    """A wider-scoped fixture's files and servers belong to every test that uses it.

    Its assertions and its changes to the environment belong to none: they would otherwise fall on whichever
    test happened to come first.
    """

    def __init__(self, surroundings: Surroundings, counter: AssertionCounter | None, gaps: Gaps) -> None:
        places = Places(surroundings.root, surroundings.home, surroundings.temporary)
        self._counter = counter
        self._condenser = Condenser(surroundings, places)
        self._spans: list[_Span] = []
        self._fixtures: dict[object, tuple[Record, list[Note]]] = {}
        if self._condenser.committed is None:
            gaps.codes.add("git")
        if surroundings.listening is None:
            gaps.codes.add("ports")

        self._process = Real.getpid()
        self.folder = tempfile.mkdtemp(prefix=CHILDREN_FOLDER_PREFIX, dir=surroundings.temporary[0])
        write_children_folder(Path(self.folder), surroundings)
        self._journal = Journal(self.folder)
        self._watcher = Watcher(places, self.folder)
        self._watcher.install()
        watch_lookups(self._watcher.looked_for)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)

    def close(self) -> None:
        self.pause()
        if Real.getpid() == self._process:
            shutil.rmtree(self.folder, ignore_errors=True)

    def resume(self) -> None:
        if self._spans:
            self._watcher.sink = self._spans[-1].note

    def pause(self) -> None:
        """Between the phases of a test, what happens is pytest's doing."""
        self._watcher.sink = None

    def begin_attempt(self) -> None:
        self._spans.clear()
        self._hand_over()
        self._spans.append(_Span(self._checks()))

    def end_attempt(self, fixtures: Iterable[object]) -> tuple[str, int]:
        """The attempt's record, and how many assertions it executed."""
        self._hand_over()
        span = self._spans[0]
        self._spans.clear()
        used = [self._fixtures[fixture] for fixture in fixtures if fixture in self._fixtures]
        notes = [*span.notes, *(note for _, still_open in used for note in still_open)]
        record = self._condenser.condense(notes) if notes else {}
        for fixture_record, _ in used:
            merge(record, fixture_record)
        if leaked := leaks.leaked(span.state, leaks.current_state()):
            record["leaked"] = leaked
        if len(span.notes) >= _MOST_NOTES:
            merge(record, {"unseen": {"overflow"}})
        return as_json(record), self._checks() - span.checks

    def begin_fixture(self) -> None:
        self._hand_over()
        if self._spans:
            self._spans.append(_Span(self._checks()))
            self.resume()

    def end_fixture(self, fixture: object, *, is_setup: bool) -> None:
        if len(self._spans) < 2:
            return
        self._hand_over()
        span = self._spans.pop()
        now = leaks.current_state()
        for outer in self._spans:
            leaks.excuse(outer.state, span.state, now)
            outer.checks += self._checks() - span.checks
        record = self._condenser.condense(span.notes)
        if is_setup:
            # A database that the fixture holds open may be written by any test that follows.
            self._fixtures[fixture] = record, [note for note in span.notes if note[0] == OPENED]
        elif fixture in self._fixtures:
            merge(self._fixtures[fixture][0], record)
        self.resume()

    def _hand_over(self) -> None:
        """Before the owner changes, it is given what children have done in its time."""
        self.pause()
        for note in self._journal.take():
            if self._spans:
                self._spans[-1].note(*note)

    def _checks(self) -> int:
        return self._counter.total if self._counter else 0

    def _after_fork(self) -> None:
        if self._watcher.sink is not None:
            self._watcher.sink = self._journal.append
