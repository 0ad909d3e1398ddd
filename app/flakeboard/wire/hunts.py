"""What `flakeboard hunt` and a server say to each other."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.hunts.account import Account


@dataclass(frozen=True, kw_only=True)
class NewHunt(Account):
    """`classname` and `name` are what reports call the test; without them it is looked up by `test`.

    `origin` holds the parameters of an upload, as text.
    """

    classname: str | None = None
    name: str | None = None
    origin: dict[str, str]


@dataclass(frozen=True)
class NewReplay:
    """`runs` leaves out the runs in which the test was skipped."""

    failures: int
    runs: int
    origin: dict[str, str]


@dataclass(frozen=True)
class HuntReceipt:
    """`id` is the hunt's. `case` and `stage` are null if the test has no case."""

    id: int
    case: int | None
    stage: str | None
    page: str


@dataclass(frozen=True)
class Replay:
    failures: int
    runs: int
    commit: str | None
    dirty: bool | None
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Hunt(Account):
    id: int
    test_id: int
    commit: str | None
    dirty: bool | None
    at: datetime
    replays: list[Replay]
