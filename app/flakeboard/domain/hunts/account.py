"""A finished hunt, as it is printed, sent and stored."""

import math
from dataclasses import dataclass, field
from datetime import datetime

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Experiment, HuntFinding, Tally
from flakeboard.domain.origin import Origin


@dataclass(frozen=True, kw_only=True)
class HuntAccount:
    test: str  # a pytest node id, or the name that was given for another runner's test
    finding: HuntFinding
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

    def check(self) -> None:
        """Refuses an account that contradicts itself, since its counts decide what a fix has to prove."""
        if not all(tally.is_possible for tally in (self.reproduced, *self.experiments.values())):
            raise InvalidError("A count is out of range. Failures are from 0 up to the number of runs.")
        if not (math.isfinite(self.seconds) and 0 <= (self.ruled_out or 0) <= 1):
            raise InvalidError("Give `seconds` as a finite number, and `ruled_out` as one from 0 to 1.")
        reproduced = self.finding is not HuntFinding.NOT_REPRODUCED
        if reproduced != (self.recipe is not None) or reproduced != (self.reproduced.failures > 0):
            raise InvalidError(
                "Every finding but `not_reproduced` needs a `recipe` and a failure in `reproduced`,"
                " and `not_reproduced` has neither."
            )


@dataclass(frozen=True)
class Hunt:
    """An account that a server has stored."""

    id: int
    test: int
    account: HuntAccount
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
