"""The stored form of an upload's attempts: named integer columns, compressed together.

Format 1 is one version byte and then a zlib stream that holds a little-endian 32-bit length, a JSON header
of that length, and the columns. The header is `{"rows": N, "columns": [[name, width, unit], ...]}`. A column
is N signed little-endian integers of `width` bytes, each to be multiplied by `unit`, stored as all their
first bytes, then all their second bytes, and so on: the high bytes are nearly constant and compress away.
`test` holds differences from the id before, and `microseconds` holds -1 times its unit for unknown.
"""

import json
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.history import Attempts, Integers

FORMAT = 1
MAX_SECONDS = 1e9  # keeps microseconds within 64 bits, whatever a report claims
_OPTIONAL = ("signature", "variant", "assertions", "output_size", "worker", "observation")
_COLUMNS_REMEMBERED = 512  # enough for all the shards and variants of a run

_Stored = tuple[bytes, int, int]  # a column's bytes, width and unit


def pack_attempts(attempts: Attempts) -> bytes:
    seconds = attempts.seconds.astype(np.float64)
    known = np.clip(np.nan_to_num(seconds), 0, MAX_SECONDS)
    # Most runners write whole milliseconds; finer digits would then be only the noise of float32.
    milliseconds = np.rint(known * 1000)
    unit = 1000 if np.allclose(milliseconds, known * 1000, rtol=1e-6, atol=1e-4) else 1
    ticks = np.where(np.isnan(seconds), -1, milliseconds if unit == 1000 else np.rint(known * 1e6))
    columns = {
        "test": np.diff(attempts.test, prepend=0),
        "outcome": attempts.outcome,
        "microseconds": ticks.astype(np.int64),
        "retry": attempts.retry,
    } | {name: np.asarray(each) for name in _OPTIONAL if (each := getattr(attempts, name)) is not None}
    return pack_columns(columns, units={"microseconds": unit})


def unpack_attempts(data: bytes) -> Attempts:
    stored = _split(data)
    return _attempts(_tests(stored["test"]), stored)


def picking_unpacker(test_ids: Sequence[int]) -> Callable[[bytes], Attempts | None]:
    """For the attempts of a few tests. A pack with none of them is not inflated past its first column."""
    wanted = np.zeros(max(test_ids, default=0) + 2, np.bool_)  # the last place stands for all higher ids
    wanted[list(test_ids)] = True

    @lru_cache(_COLUMNS_REMEMBERED)
    def pick(column: _Stored) -> tuple[Integers, NDArray[np.int32]]:
        tests = _tests(column)
        rows = wanted.take(tests, mode="clip").nonzero()[0]
        return rows, tests[rows]

    def unpack(data: bytes) -> Attempts | None:
        stream = _inflate(data)
        rows, tests = pick(next(stream)[1])
        return _attempts(tests, {name: _cut(column, rows) for name, column in stream}) if len(rows) else None

    return unpack


def _attempts(tests: NDArray[np.int32], stored: Mapping[str, _Stored]) -> Attempts:
    return Attempts(
        test=tests,
        outcome=_small(stored["outcome"]),
        seconds=_seconds(stored["microseconds"]),
        retry=_small(stored["retry"]),
        **{name: _integers(stored[name]).astype(np.int32) for name in _OPTIONAL if name in stored},
    )


def unpack_lean(data: bytes) -> Attempts:
    """For holding a whole history: with columns as narrow as they were stored, and no sizes of output."""
    stored = _split(data)
    return Attempts(
        _tests(stored["test"]),
        _small(stored["outcome"]),
        _seconds(stored["microseconds"]),
        _small(stored["retry"]),
        **{name: _integers(stored[name]) for name in _OPTIONAL if name in stored and name != "output_size"},
    )


def pack_ids(tests: NDArray[np.int32]) -> bytes:
    return pack_columns({"test": np.diff(np.sort(tests), prepend=0)})


def unpack_ids(data: bytes) -> NDArray[np.int32]:
    return _tests(_split(data)["test"])


def pack_columns(columns: Mapping[str, NDArray[Any]], units: Mapping[str, int] | None = None) -> bytes:
    rows = len(next(iter(columns.values())))
    layout, planes = [], []
    for name, values in columns.items():
        largest = max(-int(values.min()) - 1, int(values.max())) if rows else 0
        width = next(width for width in (1, 2, 4, 8) if largest < 1 << (8 * width - 1))
        layout.append([name, width, (units or {}).get(name, 1)])
        planes.append(values.astype(f"<i{width}").view(np.uint8).reshape(rows, width).T.tobytes())
    header = json.dumps({"rows": rows, "columns": layout}).encode()
    return bytes([FORMAT]) + zlib.compress(b"".join([struct.pack("<I", len(header)), header, *planes]), 4)


def unpack_columns(data: bytes) -> dict[str, Integers]:
    return {name: _integers(column) for name, column in _split(data).items()}


def _check_format(data: bytes) -> None:
    if data[0] != FORMAT:
        raise ValueError(f"pack format {data[0]} is from a newer release")


def _inflate(data: bytes) -> Iterator[tuple[str, _Stored]]:
    """As `_split`, a column at a time."""
    _check_format(data)
    stream = zlib.decompressobj()

    def take(size: int) -> bytes:
        return stream.decompress(stream.unconsumed_tail, size) if size else b""

    rows, layout = _header(take(struct.unpack("<I", stream.decompress(data[1:], 4))[0]))
    for name, width, unit in layout:
        yield name, (take(rows * width), width, unit)


def _split(data: bytes) -> dict[str, _Stored]:
    _check_format(data)
    body = zlib.decompress(data[1:])
    offset = 4 + struct.unpack_from("<I", body)[0]
    (rows, layout), columns = _header(body[4:offset]), {}
    for name, width, unit in layout:
        columns[name] = body[offset : offset + rows * width], width, unit
        offset += rows * width
    return columns


def _cut(column: _Stored, rows: Integers) -> _Stored:
    planes, width, unit = column
    return np.frombuffer(planes, np.uint8).reshape(width, -1)[:, rows].tobytes(), width, unit


def _integers(column: _Stored) -> Integers:
    planes, width, unit = column
    cells: bytes | bytearray = planes
    if width > 1:
        cells, rows = bytearray(len(planes)), len(planes) // width
        for byte in range(width):
            cells[byte::width] = planes[byte * rows : (byte + 1) * rows]
    values: Integers = np.frombuffer(cells, f"<i{width}")
    return values if unit == 1 else values.astype(np.int64) * unit


def _tests(column: _Stored) -> NDArray[np.int32]:
    return _integers(column).cumsum(dtype=np.int32)


def _small(column: _Stored) -> NDArray[np.uint8]:
    return _integers(column).astype(np.uint8)


def _seconds(column: _Stored) -> NDArray[np.float32]:
    planes, width, unit = column
    ticks = _integers((planes, width, 1))
    return _short_durations(unit).take(ticks) if width <= 2 else _in_seconds(ticks, unit)


@lru_cache(maxsize=2)
def _short_durations(unit: int) -> NDArray[np.float32]:
    """A table from 16-bit ticks to seconds, quicker than dividing. Negative ticks give NaN."""
    return _in_seconds(np.arange(1 << 16).astype(np.int16), unit)


def _in_seconds(ticks: Integers, unit: int) -> NDArray[np.float32]:
    seconds = (ticks / (1e6 / unit)).astype(np.float32)
    seconds[ticks < 0] = np.nan
    return seconds


@lru_cache(maxsize=256)
def _header(text: bytes) -> tuple[int, tuple[tuple[str, int, int], ...]]:
    header = json.loads(text)
    return header["rows"], tuple(map(tuple, header["columns"]))
