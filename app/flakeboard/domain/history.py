"""A project's uploads within its window: everything that the analysis may look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Origin

NO_ID = 0
UNKNOWN_COUNT = -1


@dataclass(frozen=True, slots=True)
class Attempts:
    """One upload's attempts as columns of equal length. A column that nothing filled is None.

    The retries of a test follow its first attempt, though not always directly.
    """

    test: NDArray[np.int32]  # test ids
    outcome: NDArray[np.uint8]  # `Outcome`
    seconds: NDArray[np.float32]  # NaN where unknown
    retry: NDArray[np.uint8]  # 0 for a first attempt or an independent repeat
    signature: NDArray[np.int32] | None = None  # signature ids; NO_ID unless the attempt failed
    variant: NDArray[np.int32] | None = None  # from 1 into `Upload.inner_variants`, or NO_ID
    assertions: NDArray[np.int32] | None = None  # or UNKNOWN_COUNT
    output_size: NDArray[np.int32] | None = None  # or UNKNOWN_COUNT
    worker: NDArray[np.int32] | None = None  # equal numbers ran in one process; or NO_ID
    observation: NDArray[np.int32] | None = None  # observation ids, or NO_ID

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

    @property
    def at(self) -> datetime:
        """Its place in time: when it started, or failing that when it arrived."""
        return self.origin.started_at or self.received_at

    def variant_name(self, inner: int) -> str:
        """The whole variant of an attempt: the upload's own, and any that its report named."""
        parts = (self.origin.variant, self.inner_variants[inner - 1] if inner != NO_ID else None)
        return " / ".join(part for part in parts if part)


@dataclass(frozen=True, slots=True)
class History:
    """Uploads come in any order. Renamed tests are already joined, and no hunt is among the runs."""

    uploads: Sequence[Upload]
    attempts: Mapping[int, Attempts]  # by upload id
    names: Mapping[int, TestName] = field(default_factory=dict)  # by test id; every test in `attempts`
    signatures: Mapping[int, str] = field(default_factory=dict)  # masked text, by signature id
    default_branch: str | None = None  # None where nobody has said
    successors: Mapping[int, int] = field(default_factory=dict)  # the renames that have been applied
