"""What the adapters for pytest and for other runners have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Protocol

from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.hunts.adapter import CollectedSuite, Step, Trial
from flakeboard.domain.hunts.recipe import ALONE, EnvironmentChange, Recipe
from flakeboard.domain.hunts.result import Conclusion, Victim
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.runner.hunt.clock import TimeBudget
from flakeboard.runner.hunt.environments import available_changes
from flakeboard.runner.hunt.servers import ServerWatch

# Once the test has been timed, it hangs if it takes so many times as long. Load alone makes it five times.
HANG_FACTOR = 20
SHORTEST_HANG_SECONDS = 20.0
HANG_SHARE = 0.3  # of the budget, for a test that has not been timed
OUTPUT_LINES_SHOWN = 15


class HuntListener(Protocol):
    def starting(self, step: Step) -> None: ...

    def checking(self) -> None:
        """The command that will be printed is being tried."""

    def found(self, polluter: str) -> None: ...

    def waiting(self, executed: int) -> None:
        """A step is still running, and has got through so many tests."""

    def ended(self, step: Step, outcome: Outcome | None, message: str) -> None: ...

    def allows(self, writers: Mapping[str, Sequence[str]]) -> bool:
        """Whether these tests may run again, although they wrote to these places."""


@dataclass(frozen=True)
class HuntJob:
    test: str
    command: tuple[str, ...]
    environ: Mapping[str, str]
    clock: TimeBudget
    user: HuntListener
    timeout: float | None = None
    reports: tuple[str, ...] = ()  # globs, for a runner other than pytest
    destination: tuple[str, ...] = ()  # the options that named the server and the project


@dataclass(frozen=True)
class ExplainedTrial:
    trial: Trial
    message: str  # why the test failed, was skipped or did not run
    output: str


class CommandError(InvalidError):
    """The command did not get as far as the test. `output` is the end of what it printed."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output.strip().splitlines()[-OUTPUT_LINES_SHOWN:]


class ProcessAdapter(ABC):
    def __init__(self, job: HuntJob, suite: CollectedSuite) -> None:
        self.job = job
        self.suite = suite
        self.names: TestName | None = None  # what reports call the test
        self.notes: list[str] = []
        self.failures: dict[Recipe, ExplainedTrial] = {}  # the latest under each recipe
        self.left_out: set[str] = set()
        self.cache_advice: str | None = None  # set once a cache has kept the test from running
        self.servers = ServerWatch()
        self._slowest: float | None = None
        self._has_run = False

    @property
    def changes(self) -> tuple[EnvironmentChange, ...]:
        return available_changes()

    def elapsed(self) -> float:
        return self.job.clock.elapsed()

    def shared_with(self, other: str) -> tuple[str, ...]:
        return ()

    def found_polluter(self, polluter: str) -> None:
        self.job.user.found(polluter)

    def find_leaks(self, recipe: Recipe, polluter: str, tries: int) -> tuple[str, ...]:
        return ()

    def with_details(self, victim: Victim) -> Victim:
        return victim

    def without_removed(self, recipe: Recipe) -> Recipe:
        """The recipe without tests that were deleted since, because deleting a polluter is a valid fix."""
        return recipe

    def live_files(self) -> tuple[str, ...]:
        return ()

    def plain_command(self, recipe: Recipe) -> list[str] | None:
        """A command without Flakeboard in it that does what `recipe` says, if there is one."""
        return None

    @property
    @abstractmethod
    def runs_alone(self) -> bool: ...

    @abstractmethod
    def qualify(self, found: Conclusion) -> Conclusion:
        """Removes from the conclusion any claim that these runs could not test."""

    @abstractmethod
    def check(self, recipe: Recipe) -> None:
        """Refuses a recipe that cannot be followed with this command."""

    @abstractmethod
    def execute(self, step: Step) -> ExplainedTrial: ...

    def run(self, step: Step) -> Trial:
        explained = self.execute(step)
        outcome = explained.trial.outcome
        self.job.user.ended(step, outcome, explained.message)
        if outcome is Outcome.FAILED:
            self.failures[step.recipe] = explained
        if outcome is Outcome.PASSED:
            self._slowest = max(self._slowest or 0, explained.trial.seconds[self.suite.test])
        if outcome in (Outcome.PASSED, Outcome.FAILED):
            self._has_run = True
        elif not self._has_run and (step.recipe == ALONE or outcome is Outcome.SKIPPED):
            what = "did not run" if outcome is None else "is skipped or expected to fail"
            raise CommandError(
                f"{self.suite.test} {what} ({explained.message}). A hunt needs a command that executes it.",
                explained.output if outcome is None else "",
            )
        return explained.trial

    def hang_seconds(self, *, timed: bool = True) -> float:
        if self.job.timeout is not None:
            return self.job.timeout
        if timed and self._slowest is not None:
            return max(SHORTEST_HANG_SECONDS, HANG_FACTOR * self._slowest)
        return self.job.clock.budget * HANG_SHARE

    def hang_message(self) -> str:
        self.note("A run that hangs counts as a failure. If the test is only slow, raise --timeout.")
        return f"still running after {self.hang_seconds():.0f} s"

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class ListingAdapter(ProcessAdapter):
    """For a runner that lists its tests, and runs those that it is told to."""

    def __init__(self, job: HuntJob, suite: CollectedSuite, known: Set[str]) -> None:
        super().__init__(job, suite)
        self._known = known  # the tests and files that a recipe may name
        self._messages: dict[str, str] = {}  # each test's latest failure

    @property
    def runs_alone(self) -> bool:
        return True

    @abstractmethod
    def is_removed(self, name: str) -> bool:
        """Whether the test no longer exists, as opposed to being left out by the command."""

    def without_removed(self, recipe: Recipe) -> Recipe:
        def remains(name: str) -> bool:
            if not self.is_removed(name):
                return True
            self.note(f"{name} no longer exists.")
            return False

        before, imports = (tuple(filter(remains, names)) for names in (recipe.before, recipe.imports))
        return replace(recipe, before=before, imports=imports)

    def check(self, recipe: Recipe) -> None:
        if gone := [name for name in recipe.others if name not in self._known]:
            raise NotFoundError(
                f"The recipe needs {', '.join(gone)}, which the command does not collect."
                " Give the command that runs the whole suite."
            )
