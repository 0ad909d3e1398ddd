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


def rows_where(flags: Flags) -> Ints:
    """As `numpy.flatnonzero`, which takes four times as long on a short column."""
    return flags.nonzero()[0]


def unique(values: Ints) -> Ints:
    """As `numpy.unique`, which hashes, and takes ten times as long."""
    ordered = np.sort(values)
    return ordered[changes(ordered)]


def distinct(values: Ints) -> int:
    return len(set(values.tolist()) if len(values) < 200 else unique(values))


def numbered(keys: Iterable[Hashable | None]) -> Ints:
    """Equal keys get equal numbers, from 0 in order of appearance. None gets NONE."""
    numbers: dict[Hashable, int] = {}
    return np.array([NONE if key is None else numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def renumbered(values: Ints) -> Ints:
    """As `numbered`, for a column."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def combined(*columns: Ints | Flags) -> Ints:
    """One small number for each combination of values, none of which may be below NONE."""
    key, size = columns[0].astype(np.intp) + 1, _largest(columns[0]) + 2
    for column in columns[1:]:
        values = _largest(column) + 2
        key, size = key * values + column + 1, size * values
    if size > 64 * len(key):
        return np.unique(key, return_inverse=True)[1]
    return key


def _largest(column: Ints | Flags) -> int:
    """Or 0. On a short column, `max` takes four times as long."""
    return max(int(column.item(column.argmax())), 0) if len(column) else 0


def narrowed(values: Ints) -> Ints:
    """In the smallest signed type that holds them. None may be below NONE."""
    return values.astype(np.min_scalar_type(-_largest(values) - 1))


def order_by(*columns: Ints) -> Ints:
    """The rows in stable order, by the first column first. numpy sorts narrow types in linear time."""
    return np.lexsort([narrowed(column) for column in reversed(columns)])


def any_in_group(group: Ints, flags: Flags) -> Flags:
    """For each row, whether some row of its group has the flag."""
    flagged = np.zeros(_largest(group) + 2, np.bool_)  # the spare last place is NONE's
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
    changed = np.empty(len(columns[0]), np.bool_)
    changed[:1] = True
    changed[1:] = columns[0][1:] != columns[0][:-1]
    for column in columns[1:]:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def streaks(flags: Flags, group: Ints) -> tuple[Ints, Ints]:
    """The start and the stop of each unbroken run of flagged rows. None crosses into the next group."""
    rows = rows_where(flags)
    begins = changes(rows - np.arange(len(rows)), group[rows])
    ends = np.concatenate([begins[1:], begins[:1]])
    return rows[begins], rows[ends] + 1


def median(values: Floats | Ints) -> float:
    """As `numpy.median`, whose overhead is most of its cost on a short column."""
    ordered = values.copy()
    ordered.sort()
    return float(ordered.item((len(values) - 1) // 2) + ordered.item(len(values) // 2)) / 2
