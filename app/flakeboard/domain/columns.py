"""Turns a reading's lists into the columns that are stored and analysed."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT, Attempts
from flakeboard.domain.reading import Reading

_MOST_RETRIES = np.iinfo(np.uint8).max
_LARGEST_COUNT = np.iinfo(np.int32).max


def inner_variants(reading: Reading) -> list[str]:
    return sorted(set(reading.variant.values()))


def attempt_columns(
    reading: Reading,
    test_ids: NDArray[np.int32],
    signatures: Mapping[int, int],
    observations: Mapping[int, int],
) -> Attempts:
    """`test_ids` runs beside `reading.tests`. The mappings give stored ids by position."""
    size = len(reading.test)
    return Attempts(
        test=test_ids[np.array(reading.test, np.intp)],
        outcome=np.frombuffer(bytes(reading.outcome), np.uint8),
        seconds=np.array(reading.seconds, np.float32),
        retry=np.minimum(np.array(reading.retry, np.int32), _MOST_RETRIES).astype(np.uint8),
        signature=_column(size, signatures, NO_ID),
        variant=_column(size, _numbered(reading.variant), NO_ID),
        assertions=_column(size, reading.assertions, UNKNOWN_COUNT),
        output_size=_column(size, reading.output_size, UNKNOWN_COUNT),
        worker=_column(size, _numbered(reading.worker), NO_ID),
        observation=_column(size, observations, NO_ID),
    )


def _numbered(names: Mapping[int, str]) -> dict[int, int]:
    numbers = {name: number for number, name in enumerate(sorted(set(names.values())), start=1)}
    return {position: numbers[name] for position, name in names.items()}


def _column(size: int, known: Mapping[int, int], unknown: int) -> NDArray[np.int32] | None:
    if not known:
        return None
    column = np.full(size, unknown, np.int32)
    column[list(known)] = [min(value, _LARGEST_COUNT) for value in known.values()]
    return column
