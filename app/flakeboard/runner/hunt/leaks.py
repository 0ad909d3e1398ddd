"""Names the Python state through which a polluter fails the test, by undoing it and seeing the test pass.

A test changes many things that do no harm, such as caches and counters, so a change alone is no evidence.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flakeboard.domain.hunts.bisection import shrink

NEW_IMPORTS = "sys.modules"  # as probe/python_state.py calls them


@dataclass(frozen=True)
class Undone:
    helped: bool  # the test passed
    names: tuple[str, ...] = ()
    imported: tuple[str, ...] = ()  # the modules that the polluter was the first to import


# Runs the polluter, undoes the named changes (None for all but imports), and runs the test. The second
# argument lists modules to import beforehand.
RunUndoing = Callable[[Sequence[str] | None, Sequence[str]], Undone]


class LeakSearch:
    def __init__(self) -> None:
        self._known: dict[str, None] = {}  # polluters of one test mostly leak the same thing
        self._preload: tuple[str, ...] = ()

    def find(self, run: RunUndoing) -> tuple[str, ...]:
        """The fewest changes that have to be undone. Nothing if the state is elsewhere."""
        names = self._enough(run)
        fewest = shrink(names, lambda part: run(part, self._preload).helped)
        self._known.update(dict.fromkeys(fewest))
        return fewest

    def _enough(self, run: RunUndoing) -> tuple[str, ...]:
        if self._known and (tried := run(list(self._known), self._preload)).helped and tried.names:
            return tried.names
        self._preload = ()
        tried = run(None, ())
        if tried.helped or not tried.imported:
            return tried.names if tried.helped else ()
        # A module that the polluter imports has no earlier state to compare with.
        self._preload = tried.imported
        if (tried := run(None, self._preload)).helped:
            return tried.names
        self._preload = ()
        return (NEW_IMPORTS,) if run([NEW_IMPORTS], ()).helped else ()
