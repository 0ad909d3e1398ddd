"""What the reports of one upload say. Plain lists, so that clients can read reports without numpy."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from flakeboard.domain.names import TestName
from flakeboard.domain.window import start_of_run

MAX_RETRY = 255  # the number of an attempt is stored in one byte
DIGEST_BYTES = 8  # of a suite


class Outcome(IntEnum):
    """The numbers are stored: never change one."""

    PASSED = 0
    FAILED = 1
    SKIPPED = 2


class Volatile(NamedTuple):
    """The keys of a name that holds a UUID, port, seed or time.

    That may be new in each run, or be the constant that tells two tests apart. Only history can say which.
    """

    literal: str  # with those parts left in
    pattern: str  # with them masked
    may_be_constant: bool = True


@dataclass(slots=True, unsafe_hash=True)  # not frozen, for the same reason as `TestName`
class Identity:
    """How a test is recognised from one report to the next."""

    key: str  # unstable parts masked; unique within an upload
    names: TestName
    volatile: Volatile | None = None


@dataclass(slots=True)
class Identities:
    """A list of `Identity`, kept as columns: the server knows nearly every test, and needs only its key."""

    keys: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    # The other fields of each `TestName`, in order. Neighbours share one tuple.
    places: list[tuple[str, str, str | None, bool, int]] = field(default_factory=list)
    volatile: dict[int, Volatile] = field(default_factory=dict)  # by position

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, position: int) -> Identity:
        position = range(len(self))[position]
        return Identity(self.keys[position], self.names_at(position), self.volatile.get(position))

    def __iter__(self) -> Iterator[Identity]:
        return map(self.__getitem__, range(len(self)))

    def names_at(self, position: int) -> TestName:
        suite, classname, file, collection_error, occurrence = self.places[position]
        return TestName(suite, classname, self.names[position], file, collection_error, occurrence)


@dataclass(frozen=True, slots=True)
class Failure:
    """What a failed attempt said: capped, free of colour codes, and with credentials masked."""

    type: str
    message: str
    text: str
    output: str
    passing_output: str = ""  # of the retry that then passed

    @property
    def in_full(self) -> str:
        """The text, after the message unless the text repeats it."""
        unrepeated = any(line.strip() not in self.text for line in self.message.splitlines())
        return "\n\n".join(filter(None, (self.message if unrepeated else "", self.text))) or self.type


@dataclass(frozen=True, slots=True)
class ReadSuite:
    """One suite's attempts, with the digest and time stamp that identify a cached copy."""

    positions: range
    digest: bytes | None  # of its results and its own time stamp. None if it has no stamp
    stamp: int | None  # in seconds, with UTC for a missing zone. For finding its like, not for dating it
    cached: bool  # its runner says so
    started_at: datetime | None
    host: str | None


@dataclass(slots=True)
class ParsedReports:
    """Attempts as columns, in the order of execution as far as the reports show it.

    `test`, `outcome`, `seconds` and `retry` have one entry for each attempt. The dictionaries are keyed by
    an attempt's position in them, and leave out what is unknown.
    """

    tests: Identities = field(default_factory=Identities)

    test: "array[int]" = field(default_factory=lambda: array("i"))  # index into `tests`
    outcome: list[Outcome] = field(default_factory=list)
    seconds: list[float | None] = field(default_factory=list)
    retry: list[int] = field(default_factory=list)  # 0 for a first attempt or an independent repeat

    failures: dict[int, Failure] = field(default_factory=dict)  # has every failed attempt
    variant: dict[int, str] = field(default_factory=dict)  # named inside the report, such as a browser
    assertions: dict[int, int] = field(default_factory=dict)
    output_size: dict[int, int] = field(default_factory=dict)
    worker: dict[int, str] = field(default_factory=dict)
    observed: dict[int, str] = field(default_factory=dict)  # the probe's record, as JSON

    suites: list[ReadSuite] = field(default_factory=list)
    digest: str = ""  # of the reports' content, whatever their names, order and wrapping
    files: int = 0
    file_names: list[str] = field(default_factory=list, compare=False)  # of the first few
    producers: tuple[str, ...] = ()
    in_order: bool = False  # whether positions really are the order of execution, within each worker
    seed: str | None = None
    probe: str | None = None  # the probe's record of the run as a whole, as JSON
    warnings: list[str] = field(default_factory=list)

    @property
    def started_at(self) -> datetime | None:
        """Aware, or None where the reports do not say."""
        starts = [suite.started_at for suite in self.suites if suite.started_at]
        return start_of_run(starts) if starts else None

    @property
    def host(self) -> str | None:
        hosts = {suite.host for suite in self.suites if suite.host}
        return hosts.pop() if len(hosts) == 1 else None


@dataclass(frozen=True, slots=True)
class Limits:
    """How much one upload may hold. Far above real use: they bound memory, they do not ration."""

    sent_bytes: int = 100_000_000
    expanded_bytes: int = 500_000_000
    cases: int = 1_000_000
    files: int = 20_000
    depth: int = 100
