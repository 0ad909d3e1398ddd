"""Turns the lists of parsed reports into the columns that are stored and analysed."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT, Attempts
from flakeboard.domain.parsed_reports import Failure, ParsedReports

_LARGEST_COUNT = np.iinfo(np.int32).max

Value = TypeVar("Value")


def inner_variants(parsed: ParsedReports) -> list[str]:
    return sorted(set(parsed.variant.values()))


def attempt_columns(
    parsed: ParsedReports,
    test_ids: NDArray[np.int32],
    signatures: Mapping[Failure, int],
    observations: Mapping[str, int],
) -> Attempts:
    """`test_ids` has one id for each of `parsed.tests`. The mappings give stored ids."""
    size = len(parsed.test)
    return Attempts(
        test=test_ids[np.frombuffer(parsed.test, np.intc)],
        outcome=np.frombuffer(bytes(parsed.outcome), np.uint8),
        seconds=np.array(parsed.seconds, np.float32),
        retry=np.array(parsed.retry, np.uint8),
        signature=_id_column(size, parsed.failures, signatures),
        variant=_id_column(size, parsed.variant, _numbered(parsed.variant)),
        assertions=_count_column(size, parsed.assertions),
        output_size=_count_column(size, parsed.output_size),
        worker=_id_column(size, parsed.worker, _numbered(parsed.worker)),
        observation=_id_column(size, parsed.observed, observations),
    )


def _numbered(names: Mapping[int, str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(sorted(set(names.values())), start=1)}


def _id_column(size: int, known: Mapping[int, Value], ids: Mapping[Value, int]) -> NDArray[np.int32] | None:
    return _column(size, known, (ids[value] for value in known.values()), NO_ID) if known else None


def _count_column(size: int, known: Mapping[int, int]) -> NDArray[np.int32] | None:
    counts = (min(count, _LARGEST_COUNT) for count in known.values())
    return _column(size, known, counts, UNKNOWN_COUNT) if known else None


def _column(size: int, positions: Iterable[int], values: Iterable[int], unknown: int) -> NDArray[np.int32]:
    column = np.full(size, unknown, np.int32)
    column[np.fromiter(positions, np.intp)] = np.fromiter(values, np.int32)
    return column
