"""Remembers test ids by key, since nearly every upload repeats the tests of the one before."""

import threading
from collections.abc import Mapping

MOST_REMEMBERED = 300_000  # about 60 MB


class TestIdCache:
    """Never out of date, even beside other servers: a key keeps its id for as long as its project exists."""

    def __init__(self) -> None:
        self._by_project: dict[int, dict[str, int]] = {}
        self._lock = threading.Lock()

    def known(self, project_id: int) -> Mapping[str, int]:
        return self._by_project.get(project_id, {})

    def remember(self, project_id: int, ids: Mapping[str, int]) -> None:
        """Only for ids that have been committed."""
        with self._lock:
            # Re-inserting keeps the projects in order of last use.
            self._by_project[project_id] = self._by_project.pop(project_id, {})
            self._by_project[project_id].update(ids)
            while sum(map(len, self._by_project.values())) > MOST_REMEMBERED:
                del self._by_project[next(iter(self._by_project))]
