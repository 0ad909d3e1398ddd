"""A finished hunt, as it is printed, sent and stored."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.failures.credentials import mask_together
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Experiment, HuntFinding, Pollution, Tally, Victim
from flakeboard.domain.origin import Origin


@dataclass(frozen=True, kw_only=True)
class HuntReport:
    test: str  # a pytest node id, or the name that was given for another runner's test
    finding: HuntFinding
    summary: str
    polluter: str | None = None
    needs: str | None = None
    leaked: tuple[str, ...] = ()  # what the polluters leave behind
    recipe: Recipe | None = None
    reproduced: Tally = field(default_factory=Tally)
    ruled_out: float | None = None
    failure: str | None = None  # what the test said under the recipe
    command: str | None = None  # for a person to read and paste; Flakeboard never executes it
    experiments: dict[Experiment, Tally] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    pollutions: tuple[Pollution, ...] = ()  # for `order`: one for each polluter, `polluter` first
    victims: tuple[Victim, ...] = ()
    cut_short: str | None = None  # why there may be more polluters or victims
    found_by: str | None = None  # for a victim: the test that was hunted
    ran_alone: bool = True  # false where `alone` was a command that may run other tests too

    @property
    def polluters(self) -> tuple[str, ...]:
        return tuple(each.polluter for each in self.pollutions) or tuple(filter(None, [self.polluter]))

    @property
    def polluters_by_leak(self) -> dict[tuple[str, ...], list[str]]:
        """Those that leak the same things usually have one fix."""
        grouped: dict[tuple[str, ...], list[str]] = {}
        for each in self.pollutions:
            grouped.setdefault(each.leaked, []).append(each.polluter)
        return grouped or ({self.leaked: [self.polluter]} if self.polluter else {})

    def masked(self) -> "HuntReport":
        """Without the credentials that a command or a failure's message may hold."""
        failures = [victim.failure or "" for victim in self.victims]
        command, failure, *rest = mask_together(
            self.command or "", self.failure or "", *self.notes, *failures
        )
        notes, failures = rest[: len(self.notes)], rest[len(self.notes) :]
        victims = (
            replace(each, failure=text or None) for each, text in zip(self.victims, failures, strict=True)
        )
        return replace(
            self, command=command or None, failure=failure or None, notes=tuple(notes), victims=tuple(victims)
        )

    def for_victim(self, victim: Victim) -> "HuntReport":
        """What this hunt has shown of another test, as a hunt of that one."""
        leaked = next(each.leaked for each in self.pollutions if each.polluter == victim.polluter)
        return HuntReport(
            test=victim.test,
            finding=HuntFinding.ORDER,
            summary=(
                f"Failed {victim.reproduced} runs {victim.recipe.describe()}, and 0 of"
                f" {victim.reproduced.runs} without that. Found by the hunt for {self.test}."
            ),
            polluter=victim.polluter,
            leaked=leaked,
            recipe=victim.recipe,
            reproduced=victim.reproduced,
            failure=victim.failure,
            cut_short="It may have more polluters, which only a hunt of its own would look for.",
            found_by=self.test,
        )

    def check(self) -> None:
        """Refuses a report that contradicts itself, since its counts decide what a fix has to prove."""
        further = [each.reproduced for each in self.pollutions] + [each.reproduced for each in self.victims]
        if not all(tally.is_possible for tally in (self.reproduced, *self.experiments.values(), *further)):
            raise InvalidError("A count is out of range. Failures are from 0 up to the number of runs.")
        if not (math.isfinite(self.seconds) and 0 <= (self.ruled_out or 0) <= 1):
            raise InvalidError("Give `seconds` as a finite number, and `ruled_out` as one from 0 to 1.")
        reproduced = self.finding is not HuntFinding.NOT_REPRODUCED
        if self.finding is HuntFinding.CANNOT_TELL:
            reproduced = self.recipe is not None
        if reproduced != (self.recipe is not None) or reproduced != (self.reproduced.failures > 0):
            raise InvalidError(
                "A finding needs a `recipe` and a failure in `reproduced`. `not_reproduced` has neither,"
                " and `cannot_tell` both or neither."
            )
        polluters = {each.polluter for each in self.pollutions}
        if not all(tally.failures for tally in further) or any(
            v.polluter not in polluters for v in self.victims
        ):
            raise InvalidError(
                "Each of `pollutions` and `victims` needs a failure in `reproduced`, and a victim's"
                " `polluter` must be among the `pollutions`."
            )


@dataclass(frozen=True)
class Hunt:
    """A report that a server has stored."""

    id: int
    test: int
    report: HuntReport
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
