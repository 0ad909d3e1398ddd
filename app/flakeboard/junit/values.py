"""Durations, counts and time stamps, in the spellings that runners use. What cannot be read is unknown."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_MAX_SECONDS = 1e8  # three years: anything longer is a clock reading, not a duration
_MAX_COUNT_DIGITS = 9
_YEARS = range(1980, 3000)  # runners write 1970 for what never ran

_THOUSANDS_COMMAS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_DECIMAL_COMMA = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:[eE][-+]?\d+)?")
_GROUPING_SPACE = re.compile(r"[\s'’]")
_NAMED_UTC = re.compile(r" ?(?:UTC|GMT)$")


def seconds_readings(text: str) -> tuple[float | None, float | None]:
    """The duration if the decimal mark is a point, and if it is a comma. `1,078` has both."""
    if (seconds := _plain_seconds(text)) is not None:
        return seconds, None
    text = _GROUPING_SPACE.sub("", text).removesuffix("s")
    if "," not in text:
        return _plain_seconds(text), None
    return (
        _plain_seconds(text.replace(",", "")) if _THOUSANDS_COMMAS.fullmatch(text) else None,
        _plain_seconds(text.replace(".", "").replace(",", ".")) if _DECIMAL_COMMA.fullmatch(text) else None,
    )


def seconds_of(text: str | None) -> float | None:
    """The duration, where the text can mean only one."""
    if not text:
        return None
    with_point, with_comma = seconds_readings(text)
    if with_point is None:
        return with_comma
    return with_point if with_comma is None else None


def _plain_seconds(text: str) -> float | None:
    try:
        seconds = float(text)
    except ValueError:
        return None
    return seconds if 0 <= seconds < _MAX_SECONDS else None


def count_of(text: str | None) -> int | None:
    digits = (text or "").strip()
    return int(digits) if digits.isdecimal() and len(digits) <= _MAX_COUNT_DIGITS else None


def moment_of(text: str, *, zoneless_is_utc: bool) -> datetime | None:
    """An aware time. A time with no zone could be hours off, so it is unknown unless the runner is known."""
    text = text.strip()
    try:
        if text[:1].isalpha():
            moment = parsedate_to_datetime(text)
        else:
            moment = datetime.fromisoformat(_NAMED_UTC.sub("Z", text))
    except (ValueError, OverflowError):
        return None
    if moment.year not in _YEARS:
        return None
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC) if zoneless_is_utc else None
    return moment
