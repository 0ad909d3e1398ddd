"""What the probe saw, and what a project allows."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.findings import HazardKind
from flakeboard.domain.hazards.behaviour import ActKind
from flakeboard.wire.envelopes import Strict
from flakeboard.wire.tests import TestReference


@dataclass(frozen=True)
class TouchedResource:
    """A path, `$VARIABLE`, `working directory`, `host:port` or `unix:path`, with the tests that touch it."""

    kind: HazardKind
    resource: str
    tests: list[TestReference]
    case: int | None


@dataclass(frozen=True)
class NewAllowedResource(Strict):
    """In `pattern`, `*` stands for any text, and a final `/` takes in all of a folder."""

    pattern: str
    reason: str = ""


@dataclass(frozen=True)
class AllowedResource:
    id: int
    pattern: str
    reason: str
    created_by: str | None
    created_at: datetime


@dataclass(frozen=True)
class DefaultAllowedResource:
    pattern: str
    reason: str


@dataclass(frozen=True)
class ComparedSide:
    """`name` is `ci`, `local`, `passed` or `failed`. `assertions` is a median, or null if not counted."""

    name: str
    attempts: int
    assertions: int | None
    uploads: list[int]


@dataclass(frozen=True)
class Act:
    """`counts` holds the attempts that showed it, in the order of `sides`."""

    kind: ActKind
    resource: str
    counts: list[int]
    differs: bool


@dataclass(frozen=True)
class Comparison:
    summary: str
    differs: bool
    sides: list[ComparedSide]
    acts: list[Act]


@dataclass(frozen=True)
class Behaviour:
    """With `observed` at 0 nothing is known. `by_outcome` is null unless the test both passed and failed."""

    observed: int
    by_env: Comparison | None
    by_outcome: Comparison | None
    unseen: list[str]
