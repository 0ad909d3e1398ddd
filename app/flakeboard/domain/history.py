"""A project's uploads within its window: everything that the analysis may look at."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Origin

NO_ID = 0
UNKNOWN_COUNT = -1


Integers = NDArray[np.signedinteger[Any]]  # of any width that holds them


@dataclass(frozen=True, slots=True)
class Attempts:
    """One upload's attempts as columns of equal length. A column that nothing filled is None.

    The retries of a test follow its first attempt, though not always directly.
    """

    test: NDArray[np.int32]  # test ids
    outcome: NDArray[np.uint8]  # `Outcome`
    seconds: NDArray[np.float32]  # NaN where unknown
    retry: NDArray[np.uint8]  # 0 for a first attempt or an independent repeat
    signature: Integers | None = None  # signature ids; NO_ID unless the attempt failed
    variant: Integers | None = None  # from 1 into `Upload.inner_variants`, or NO_ID
    assertions: Integers | None = None  # or UNKNOWN_COUNT
    output_size: Integers | None = None  # or UNKNOWN_COUNT
    worker: Integers | None = None  # equal numbers ran in one process; or NO_ID
    observation: Integers | None = None  # observation ids, or NO_ID

    def __len__(self) -> int:
        return len(self.test)


@dataclass(frozen=True, slots=True)
class Upload:
    """The facts of a stored upload.

    `origin.started_at`, `host` and `seed` fall back to what its reports said. The start is None where it is
    unknown or was dated in the future; otherwise it keeps the offset from UTC that it was sent with.
    """

    id: int  # rises with arrival
    run: int
    origin: Origin
    received_at: datetime
    inner_variants: tuple[str, ...] = ()
    in_order: bool = False
    marked_outage: bool | None = None  # a person's ruling, which overrides detection either way
    run_at: datetime | None = None
    producers: tuple[str, ...] = ()  # the runners behind its reports
    # When it started, or failing that when it arrived, but never before its run. A pass reads it very often.
    at: datetime = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        own = self.origin.started_at or self.received_at
        object.__setattr__(self, "at", self.run_at if self.run_at and self.run_at > own else own)

    def variant_name(self, inner: int) -> str:
        """The whole variant of an attempt: the upload's own, and any that its report named."""
        parts = (self.origin.variant, self.inner_variants[inner - 1] if inner != NO_ID else None)
        return " / ".join(part for part in parts if part)


def distinct_ids(column: Integers | None) -> list[int]:
    """Ascending, and without NO_ID."""
    if column is None:
        return []
    ids = np.sort(column[column != NO_ID])
    return [*ids[:1].tolist(), *ids[1:][ids[1:] != ids[:-1]].tolist()]


class LazyNames(Mapping[int, TestName]):
    """Names that are looked up once they are asked for. Most tests only ever pass, and need none."""

    def __init__(self, look_up: Callable[[list[int]], Mapping[int, TestName]]) -> None:
        self.look_up = look_up
        self._known: dict[int, TestName] = {}

    def fetch(self, tests: Iterable[int]) -> None:
        if wanted := sorted({test for test in tests if test not in self._known}):
            self._known.update(self.look_up(wanted))

    def __getitem__(self, test: int) -> TestName:
        if test not in self._known:
            self.fetch([test])
        return self._known[test]

    def __iter__(self) -> Iterator[int]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


@dataclass(frozen=True, slots=True)
class History:
    """Uploads come in any order. Renamed tests are already joined, and no hunt is among the runs."""

    uploads: Sequence[Upload]
    attempts: Mapping[int, Attempts]  # by upload id
    names: Mapping[int, TestName] = field(default_factory=dict)  # by test id; every test in `attempts`
    signatures: Mapping[int, str] = field(default_factory=dict)  # masked text, by signature id
    default_branch: str | None = None  # the project's setting
    successors: Mapping[int, int] = field(default_factory=dict)  # the renames that have been applied
    # By upload id, the tests whose results a cache restored: still in the suite, but with no attempt.
    cached: Mapping[int, NDArray[np.int32]] = field(default_factory=dict)
    observations: Mapping[int, str] = field(default_factory=dict)  # the probe's records, by id

    def fetch_names(self, tests: Iterable[int]) -> None:
        """Loads these tests' names in one look-up, in place of one each."""
        if isinstance(self.names, LazyNames):
            self.names.fetch(tests)
