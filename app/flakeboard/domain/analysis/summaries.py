"""What is read off each upload once, so that later passes need not open it again."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import UTC
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import NONE, Flags, Floats, Ints, count, rows_where, unique
from flakeboard.domain.analysis.cache import AnalysisCache, Rows
from flakeboard.domain.history import NO_ID, Attempts, Upload, distinct_ids
from flakeboard.domain.origin import Env
from flakeboard.domain.parameters import CORRECTABLE
from flakeboard.domain.parsed_reports import Outcome

# Plain numbers, which numpy compares far quicker than members of an enum.
PASSED, FAILED, SKIPPED = map(int, (Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED))

# Reports round to the millisecond at best, so only tests that take this long say how fast a run was.
TIMED_SECONDS = 0.005
# The median of this many is within about 5% of the median of all.
TIMED_TESTS = 100

_CORRECTABLE = attrgetter(*CORRECTABLE)
_CODE = attrgetter(
    *("env", "commit", "head_commit", "tree", "dirty", "ancestors", "merged_pull_requests", "imported"),
    *("branch", "default_branch", "trigger", "pull_request", "run"),
)
_MOST_BYTES_A_TEST = 2
_PLACES = 1 << 32  # more than any upload has

_FACTS = np.dtype(
    [
        ("id", np.intp),
        ("run", np.intp),
        ("at", np.float64),
        ("local", np.bool_),
        ("host", np.intp),  # these three are the cache's numbers
        ("variant", np.intp),
        ("all_variants", np.intp),
        ("new_code", np.bool_),  # it says something else of its code than the shard before it
        ("in_order", np.bool_),
        ("marked_outage", np.int8),  # or NONE
        ("load", np.float64),
        ("utc_hour", np.int8),  # of its start, or NONE
        ("own_hour", np.int8),
        ("checksum", np.uint32),  # of what a person can correct
    ]
)
_CONTENTS = np.dtype(
    [
        ("attempts", np.intp),
        ("cached", np.intp),
        ("first_attempts", np.intp),
        ("skipped", np.intp),
        ("seconds", np.float64),
        ("suite_size", np.intp),  # the different tests in all the shards of its run and variant
        ("has_assertions", np.bool_),
        ("observations", object),  # a frozenset of their ids
        ("failures", object),  # bytes: the test, signature and place of each, in 12 bytes
        ("test_bits", object),  # bytes: see `may_hold`
        ("timed", object),  # bytes: a sample of its passes
    ]
)


@dataclass(frozen=True, slots=True)
class Failures:
    """Every failed attempt: oldest upload first, and in order within each."""

    upload: Ints  # rows of the timeline
    test: Ints
    signature: Ints
    address: Ints  # ascending

    def signatures_at(self, upload: Ints, place: Ints) -> Ints:
        """Of the attempts at these places in these uploads, all of which failed."""
        return self.signature[self.address.searchsorted(_address(upload, place))]


def upload_facts(cache: AnalysisCache) -> NDArray[Any]:
    return cache.by_upload("facts", _FACTS, partial(_facts, cache))


def upload_contents(cache: AnalysisCache) -> NDArray[Any]:
    return cache.by_upload("contents", _CONTENTS, partial(_contents, cache))


def list_failures(contents: NDArray[Any]) -> Failures:
    parts = contents["failures"].tolist()
    upload = np.arange(len(parts), dtype=np.int32).repeat(np.fromiter(map(len, parts), np.intp) // 12)
    test, signature, place = np.frombuffer(b"".join(parts), np.int32).reshape(-1, 3).T.copy()
    return Failures(upload, test, signature, _address(upload, place))


def timed_passes(contents: NDArray[Any]) -> tuple[Ints, Floats]:
    """The tests and the seconds of a sample of each upload's passes. Spare places hold NO_ID and NaN."""
    packed = np.frombuffer(b"".join(contents["timed"].tolist()), np.int32).reshape(-1, 2, TIMED_TESTS)
    return packed[:, 0], packed[:, 1].view(np.float32)


def may_hold(contents: NDArray[Any], rows: Ints, tests: Ints) -> Flags:
    """False for uploads that surely hold none of these tests, which spares opening the other shards."""

    @lru_cache(maxsize=4096)
    def answer(packed: bytes) -> bool:
        places = tests % (8 * len(packed))
        return bool((np.frombuffer(packed, np.uint8)[places >> 3] & (128 >> (places & 7))).any())

    return np.fromiter(map(answer, contents["test_bits"][rows].tolist()), np.bool_, len(rows))


def _address(upload: Ints, place: Ints) -> Ints:
    return upload.astype(np.int64) * _PLACES + place


def _facts(cache: AnalysisCache, rows: range) -> Iterator[tuple[object, ...]]:
    before: Upload | None = None
    for upload in cache.rows.uploads[rows.start :]:
        origin, start = upload.origin, upload.origin.started_at
        yield (
            upload.id,
            upload.run,
            upload.at.timestamp(),
            origin.env == Env.LOCAL,
            cache.number(origin.host) if origin.host else NONE,
            cache.number(origin.variant),
            cache.number((origin.variant, upload.inner_variants)),
            before is None or before.run != upload.run or _CODE(before.origin) != _CODE(origin),
            upload.in_order,
            NONE if upload.marked_outage is None else upload.marked_outage,
            np.nan if origin.load is None else origin.load,
            start.astimezone(UTC).hour if start else NONE,
            start.hour if start else NONE,
            crc32(repr((upload.id, *_CORRECTABLE(origin))).encode(errors="replace")),
        )
        before = upload


def _contents(cache: AnalysisCache, rows: range) -> Iterator[tuple[object, ...]]:
    uploads = cache.rows.uploads
    for _, members in groupby(rows, lambda row: uploads[row].run):
        run = {row: cache.rows[row] for row in members}
        suites = _suites(cache.rows, run)
        cache.id_limit = max(cache.id_limit, *(int(each.max(initial=0)) + 1 for each in suites.values()))
        for row, attempts in run.items():
            yield (
                len(attempts),
                len(cache.rows.cached(row)),
                len(attempts) - np.count_nonzero(attempts.retry),
                count(attempts.outcome == SKIPPED),
                np.fmax(attempts.seconds, 0).sum(dtype=np.float64),
                len(suites[uploads[row].origin.variant]),
                attempts.assertions is not None,
                _shared(frozenset(distinct_ids(attempts.observation))),
                _failures(attempts),
                _shared(_test_bits(attempts)),
                _timed(attempts),
            )


def _suites(rows: Rows, run: dict[int, Attempts]) -> dict[str | None, Ints]:
    """The different tests in each variant of a run."""
    columns: dict[str | None, list[Ints]] = {}
    for row, attempts in run.items():
        columns.setdefault(rows.uploads[row].origin.variant, []).extend([attempts.test, rows.cached(row)])
    return {variant: unique(np.concatenate(each)) for variant, each in columns.items()}


@lru_cache(maxsize=256)
def _shared(value: Hashable) -> Hashable:
    return value


def _test_bits(attempts: Attempts) -> bytes:
    """A Bloom filter with one hash. It is exact for a shard with a sixteenth of the suite or more."""
    size = min(int(attempts.test.max(initial=0)) // 8, _MOST_BYTES_A_TEST * len(attempts)) + 1
    bits = np.zeros(8 * size, np.bool_)
    bits[attempts.test % len(bits)] = True
    return np.packbits(bits).tobytes()


def _failures(attempts: Attempts) -> bytes:
    places = rows_where(attempts.outcome == FAILED)
    signatures = np.full(len(places), NO_ID) if attempts.signature is None else attempts.signature[places]
    return np.array([attempts.test[places], signatures, places], np.int32).T.tobytes()


def _timed(attempts: Attempts) -> bytes:
    places = rows_where((attempts.outcome == PASSED) & (attempts.seconds >= 0))
    if len(places) > TIMED_TESTS:
        places = places[attempts.seconds[places] >= TIMED_SECONDS]
    if len(places) > TIMED_TESTS:
        places = places[np.arange(TIMED_TESTS) * len(places) // TIMED_TESTS]
    tests, seconds = np.full(TIMED_TESTS, NO_ID, np.int32), np.full(TIMED_TESTS, np.nan, np.float32)
    tests[: len(places)], seconds[: len(places)] = attempts.test[places], attempts.seconds[places]
    return tests.tobytes() + seconds.tobytes()
