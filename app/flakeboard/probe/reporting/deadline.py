"""How long a command may wait for its server, over all its requests and the pauses between them."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable
from typing import TypeVar

DEFAULT_SECONDS = 60.0

_Result = TypeVar("_Result")


class Deadline:
    """Its clock runs only while the command waits, so the time that the tests take does not count."""

    def __init__(self, seconds: float = DEFAULT_SECONDS) -> None:
        self.seconds = self.left = seconds

    def restart(self) -> None:
        self.left = self.seconds

    def pause(self, seconds: float, sleep: Callable[[float], None]) -> None:
        self.left -= seconds
        sleep(seconds)

    def wait_for(self, request: Callable[[], _Result], at_most: float) -> _Result:
        """Raises `TimeoutError`, and leaves the request behind on its thread.

        A socket's own time-out bounds neither the look-up of a name nor an answer that drips.
        """
        outcomes: queue.SimpleQueue[_Result | Exception] = queue.SimpleQueue()

        def work() -> None:
            try:
                outcomes.put(request())
            except Exception as error:
                outcomes.put(error)

        used_up = TimeoutError(f"timed out: FLAKEBOARD_TIMEOUT allows {self.seconds:g} s of waiting in all")
        if self.left <= 0:
            raise used_up
        started = time.monotonic()
        threading.Thread(target=work, daemon=True).start()
        try:
            outcome = outcomes.get(timeout=min(self.left, at_most))
        except queue.Empty:
            outcome = used_up if self.left <= at_most else TimeoutError("timed out")
        self.left -= time.monotonic() - started
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
