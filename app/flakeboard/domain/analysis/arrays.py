"""Grouping on columns."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

NONE = -1


def count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def distinct(values: Ints) -> int:
    return len(set(values.tolist()))


def numbered(keys: Iterable[Hashable | None]) -> Ints:
    """Equal keys get equal numbers, from 0 in order of appearance. None gets NONE."""
    numbers: dict[Hashable, int] = {}
    return np.array([NONE if key is None else numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def combined(*columns: Ints | Flags) -> Ints:
    """One small number for each combination of values, none of which may be below NONE."""
    key = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        key = key * (int(column.max(initial=0)) + 2) + column + 1
    if key.max(initial=0) > 64 * len(key):
        return np.unique(key, return_inverse=True)[1]
    return key


def any_in_group(group: Ints, flags: Flags) -> Flags:
    """For each row, whether some row of its group has the flag."""
    flagged = np.zeros(int(group.max(initial=0)) + 2, np.bool_)  # the spare last place is NONE's
    flagged[group[flags]] = True
    return flagged[group]


def is_any_of(values: Ints, chosen: Ints) -> Flags:
    """As `numpy.isin`, which is slow to start, for the usual case of very few choices."""
    choices = set(chosen.tolist())
    if len(choices) > 8:
        return np.isin(values, chosen)
    found = np.zeros(len(values), np.bool_)
    for choice in choices:
        found |= values == choice
    return found


def changes(*columns: Ints | Flags) -> Flags:
    """Whether each row is the first, or differs in some column from the row before."""
    changed = np.zeros(len(columns[0]), np.bool_)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def streaks(flags: Flags, lane: Ints) -> tuple[Ints, Ints]:
    """The start and the stop of each unbroken run of flagged rows. None crosses from one lane to the next."""
    starts = np.flatnonzero(changes(flags, lane))
    stops = np.append(starts[1:], len(flags))[: len(starts)]
    return starts[flags[starts]], stops[flags[starts]]


def median(values: Floats | Ints) -> float:
    """As `numpy.median`, whose overhead is most of its cost on a short column."""
    lower, upper = (len(values) - 1) // 2, len(values) // 2
    ordered = np.partition(values, upper)
    return (
        float(ordered[: lower + 1].max() if lower < upper else ordered[upper]) + float(ordered[upper])
    ) / 2
