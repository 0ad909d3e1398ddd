"""A finished hunt, as it is printed, sent and stored."""

from dataclasses import dataclass, field
from datetime import datetime

from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Experiment, Finding, Tally
from flakeboard.domain.origin import Origin


@dataclass(frozen=True, kw_only=True)
class Account:
    test: str  # a pytest node id, or the name that was given for another runner's test
    finding: Finding
    summary: str
    polluter: str | None = None
    needs: str | None = None
    leaked: tuple[str, ...] = ()  # what the probe saw the polluter leave behind
    recipe: Recipe | None = None
    reproduced: Tally = field(default_factory=Tally)
    ruled_out: float | None = None
    failure: str | None = None  # what the test said under the recipe
    command: str | None = None  # for a person to read and paste; Flakeboard never executes it
    experiments: dict[Experiment, Tally] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    seconds: float = 0.0


@dataclass(frozen=True)
class Hunt:
    """An account that a server has stored."""

    id: int
    test: int
    account: Account
    origin: Origin
    at: datetime
    replays: tuple["Replay", ...] = ()  # oldest first


@dataclass(frozen=True)
class Replay:
    """One `hunt --verify`."""

    id: int
    tally: Tally
    origin: Origin
    at: datetime
