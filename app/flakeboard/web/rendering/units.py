"""Numbers and times as people read them. An unknown value is shown as a dash, never as zero."""

from datetime import UTC, date, datetime

from flakeboard.domain.findings import FlakeRate, Share
from flakeboard.domain.wording import plural

UNKNOWN = "–"
MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# Further back, a date says more than a count of days.
LONGEST_AGO = 60 * DAY


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def percent(share: float | None) -> str:
    """Rounding never turns "sometimes" into 0% or 100%."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.99 < share < 1:
        return ">99%"
    return f"{round(share * 100, 1 if share < 0.1 else 0):g}%"


def bounds(estimate: FlakeRate | Share) -> str:
    return f"{percent(estimate.low).removesuffix('%')}–{percent(estimate.high)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds == 0:
        return "0 s"
    if seconds < 0.0005:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    for unit, size, limit in (("s", 1, 100), ("min", MINUTE, 100), ("h", HOUR, 48)):
        if seconds / size < limit:
            return f"{_rounded(seconds / size)} {unit}"
    return f"{_rounded(seconds / DAY)} days"


def _rounded(value: float) -> str:
    return f"{round(value, 1):g}" if value < 10 else f"{value:,.0f}"


def ago(moment: datetime | None, now: datetime | None = None) -> str:
    if moment is None:
        return UNKNOWN
    seconds = ((now or datetime.now(UTC)) - moment).total_seconds()
    if not -MINUTE < seconds < LONGEST_AGO:
        return f"{day(moment)} {moment.year}"
    if seconds >= DAY:
        return f"{plural(int(seconds // DAY), 'day')} ago"
    for unit, size in (("h", HOUR), ("min", MINUTE)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b}"


def timestamp(moment: datetime) -> str:
    """In the zone that the moment came with, since a developer's afternoon may be the clue."""
    return f"{day(moment)} {moment:%Y, %H:%M %Z}"
