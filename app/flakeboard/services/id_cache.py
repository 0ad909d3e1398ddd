"""Remembers test ids by key, since nearly every upload repeats the tests of the one before."""

import threading
from collections.abc import Mapping

from flakeboard.domain.projects import Project

MOST_REMEMBERED = 300_000  # about 60 MB


class TestIdCache:
    """Needs no invalidation, even with several servers: a key's id is fixed within a project's generation."""

    def __init__(self) -> None:
        self._by_generation: dict[str, dict[str, int]] = {}
        self._lock = threading.Lock()

    def known(self, project: Project) -> Mapping[str, int]:
        return self._by_generation.get(project.generation, {})

    def remember(self, project: Project, ids: Mapping[str, int]) -> None:
        """Only for ids that have been committed."""
        with self._lock:
            # Re-inserting keeps them in order of last use.
            known = self._by_generation[project.generation] = self._by_generation.pop(project.generation, {})
            known.update(ids)
            while sum(map(len, self._by_generation.values())) > MOST_REMEMBERED:
                del self._by_generation[next(iter(self._by_generation))]
