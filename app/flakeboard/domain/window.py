"""Which runs the analysis looks at."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

# A report's local time, read as UTC, can be 14 hours ahead. Anything well past that is a wrong clock.
CLOCK_TOLERANCE = timedelta(days=1)
LONGEST_RUN = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Window:
    start: datetime
    end: datetime
    capped: bool = False  # it starts later than its setting asks, to bound the work


def is_misdated(started_at: datetime, received_at: datetime) -> bool:
    return started_at - received_at > CLOCK_TOLERANCE


def start_of_run(starts: Collection[datetime]) -> datetime:
    """The earliest start of its parts, but for any so old that it is a leftover or has a wrong clock."""
    latest = max(starts)
    return min(start for start in starts if latest - start <= LONGEST_RUN)


def cap_window(window: Window, runs: Iterable[tuple[datetime, int]], most_attempts: int) -> Window:
    """Shorten a window to the newest whole runs that fit. `runs` are (time, attempts), newest first."""
    total, oldest_kept = 0, None
    for at, attempts in runs:
        total += attempts
        if total > most_attempts and oldest_kept is not None:
            return Window(oldest_kept, window.end, capped=True)
        oldest_kept = at
    return window
