"""A hunt's time budget, which a signal can end early."""

import contextlib
import time
from collections.abc import Iterator

from flakeboard.runner.signals import handling


class TimeBudget:
    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.stopped_by: int | None = None
        self._began = time.monotonic()
        self._paused = False

    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_up(self) -> bool:
        return self.stopped_by is not None or self.elapsed() >= self.budget

    def ended_by_signals(self) -> contextlib.AbstractContextManager[None]:
        """A signal only sets a flag, so that not even a second Ctrl-C can interrupt the clean-up."""
        return handling(("SIGINT", "SIGTERM", "SIGHUP"), self._stop)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For waiting on the user, when no process is running and a signal may take effect at once."""
        since, self._paused = time.monotonic(), True
        try:
            yield
        finally:
            self._paused = False
            self._began += time.monotonic() - since

    def _stop(self, number: int) -> None:
        self.stopped_by = self.stopped_by or number
        if self._paused:
            raise KeyboardInterrupt
