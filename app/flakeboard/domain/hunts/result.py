"""What a hunt found."""

from dataclasses import dataclass
from enum import StrEnum

from flakeboard.domain.hunts.recipe import Recipe

MOST_RUNS = 10_000_000  # far more processes than any budget has room for


class HuntFinding(StrEnum):
    ALWAYS_FAILS = "always_fails"
    FAILS_ALONE = "fails_alone"
    ORDER = "order"
    NEEDS_OTHER_TEST = "needs_other_test"
    LOAD = "load"
    ENVIRONMENT = "environment"
    NOT_REPRODUCED = "not_reproduced"
    CANNOT_TELL = "cannot_tell"


class Experiment(StrEnum):
    """In the order in which tables list them."""

    ALONE = "alone"
    AFTER_EACH = "after_each"
    SUITE = "suite"
    REVERSED = "reversed"
    SHUFFLED = "shuffled"
    LOAD = "load"
    HOME = "home"
    TIME_ZONE = "time_zone"
    LOCALE = "locale"
    HASH_SEED = "hash_seed"
    BISECTION = "bisection"
    CONFIRMATION = "confirmation"
    CONTROL = "control"
    REPLAY = "replay"
    # These two are about other things than the test's outcome, so they have no counts.
    LEAKS = "leaks"
    VICTIMS = "victims"

    @property
    def label(self) -> str:
        return _LABELS.get(self, self.value.replace("_", " "))

    def label_if(self, *, alone: bool) -> str:
        """Another runner's command may run more tests than the one."""
        return "the command as given" if self is Experiment.ALONE and not alone else self.label


_LABELS = {
    Experiment.AFTER_EACH: "after each other test",
    Experiment.SUITE: "in the suite",
    Experiment.REVERSED: "suite reversed",
    Experiment.SHUFFLED: "suite shuffled",
    Experiment.LOAD: "under CPU load",
    Experiment.HOME: "clean HOME",
    Experiment.TIME_ZONE: "other time zone",
    Experiment.LOCALE: "other locale",
    Experiment.HASH_SEED: "other hash seed",
    Experiment.LEAKS: "what leaks",
    Experiment.VICTIMS: "other victims",
}


@dataclass(frozen=True)
class Tally:
    """`runs` counts the processes in which the test passed or failed."""

    failures: int = 0
    runs: int = 0

    @property
    def is_possible(self) -> bool:
        return 0 <= self.failures <= self.runs <= MOST_RUNS

    def plus(self, failed: bool) -> "Tally":
        return Tally(self.failures + failed, self.runs + 1)

    def __str__(self) -> str:
        return f"{self.failures} of {self.runs}"


@dataclass(frozen=True)
class Pollution:
    polluter: str  # a test, or a file that does harm by being imported
    recipe: Recipe
    reproduced: Tally
    leaked: tuple[str, ...] = ()


@dataclass(frozen=True)
class Victim:
    """Another test that one of the polluters fails."""

    test: str
    polluter: str
    recipe: Recipe
    reproduced: Tally  # as many runs without the polluter all passed
    failure: str | None = None
    classname: str | None = None  # what reports call it
    name: str | None = None


@dataclass(frozen=True)
class Culprits:
    names: tuple[str, ...]  # files that matter by being imported, then tests in their order
    recipe: Recipe
    control: Recipe
    lasting: tuple[str, ...] = ()  # set where the proof is this shared state, which could not be reset


@dataclass(frozen=True)
class Conclusion:
    finding: HuntFinding
    summary: str
    recipe: Recipe | None = None  # makes the test fail; None if no way to do so is known
    reproduced: Tally = Tally()  # the runs of `recipe`
    needs: str | None = None  # for `needs_other_test`
    ruled_out: float | None = None  # for `not_reproduced`: alone, it fails less often than this
    lead: Recipe | None = None  # for `not_reproduced`: it failed so, but the time ran out before the proof
    culprits: Culprits | None = None  # for `order`

    @property
    def polluter(self) -> str | None:
        return self.culprits.names[-1] if self.culprits else None
