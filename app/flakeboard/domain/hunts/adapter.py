"""What a hunt needs from the world: something that runs the test and keeps the time."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Protocol

from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe
from flakeboard.domain.hunts.result import Experiment
from flakeboard.domain.parsed_reports import Outcome


class OutOfTimeError(Exception):
    """The budget is spent, the user has stopped the hunt, or more runs could show nothing."""


@dataclass(frozen=True)
class CollectedSuite:
    """What the command collects. Where its tests cannot be chosen, only the test is known."""

    test: str
    tests: tuple[str, ...] = ()  # in the command's own order, `test` among them
    files: tuple[str, ...] = ()  # that share a process, so that importing one may do harm
    # Each file has a process of its own, and no test runs twice in one. An order may be followed only nearly.
    by_file: bool = False
    follows_orders: bool = True  # if not, it can put tests before the hunted one, and before no other
    has_hash_seed: bool = True  # it may be Python

    @property
    def has_others(self) -> bool:
        return len(self.tests) > 1 or len(self.files) > 1


@dataclass(frozen=True)
class Step:
    """One process to start."""

    experiment: Experiment
    recipe: Recipe
    allowance: float | None = None  # seconds after which the rest of `recipe.before` is left out
    until: Outcome | None = None  # where `recipe.before` holds the test itself: stop once it ends so


@dataclass(frozen=True)
class Trial:
    outcome: Outcome | None  # of the test's last execution; None if the process never got that far
    ran: tuple[str, ...] = ()  # what really ran before that execution
    seconds: Mapping[str, float] = field(default_factory=dict)  # by node id
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)  # by node id, of its last execution

    def since(self, test: str) -> tuple[str, ...]:
        """What ran since the test's previous execution, if it had one."""
        start = max((place + 1 for place, name in enumerate(self.ran) if name == test), default=0)
        return self.ran[start:]


class RunnerAdapter(Protocol):
    @property
    def changes(self) -> tuple[EnvironmentChange, ...]:
        """The changes of environment that can be made on this machine."""

    @property
    def left_out(self) -> Set[str]:
        """Other tests that are not run again, because they hang, end the process or write live state."""

    @property
    def runs_alone(self) -> bool:
        """Whether a recipe that names no other test is known to run none."""

    def elapsed(self) -> float:
        """Seconds since the hunt began."""

    def run(self, step: Step) -> Trial:
        """Runs the test in a fresh process, or raises `OutOfTimeError`."""

    def shared_with(self, other: str) -> tuple[str, ...]:
        """What `other` was seen to change that the test depends on: files, and a server that both use."""

    def found_polluter(self, polluter: str) -> None:
        """Reports a polluter at once, since the hunt may go on for long after it."""

    def find_leaks(self, recipe: Recipe, polluter: str, tries: int) -> tuple[str, ...]:
        """The names of what the polluter leaves changed. It takes `tries` runs to be sure of a pass."""
