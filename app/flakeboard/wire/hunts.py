"""What `flakeboard hunt` and a server say to each other."""

from dataclasses import dataclass, field
from datetime import datetime

from flakeboard.domain.hunts.recipe import EnvironmentChange
from flakeboard.domain.hunts.result import Experiment, HuntFinding


@dataclass(frozen=True)
class Recipe:
    """How to make the test fail. `before` holds node ids, and `imports` test files."""

    before: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    load: bool = False
    environment: list[EnvironmentChange] = field(default_factory=list)
    hash_seed: int | None = None


@dataclass(frozen=True)
class Tally:
    failures: int = 0
    runs: int = 0


@dataclass(frozen=True)
class Pollution:
    """One polluter, with the recipe that shows it and the names of what it leaves changed."""

    polluter: str
    recipe: Recipe
    reproduced: Tally
    leaked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Victim:
    """Another test that `polluter` fails. `classname` and `name` are what reports call it."""

    test: str
    polluter: str
    recipe: Recipe
    reproduced: Tally
    failure: str | None = None
    classname: str | None = None
    name: str | None = None


@dataclass(frozen=True, kw_only=True)
class _Result:
    hunted_as: str
    finding: HuntFinding
    summary: str
    polluter: str | None = None
    needs: str | None = None
    leaked: list[str] = field(default_factory=list)
    recipe: Recipe | None = None
    reproduced: Tally = field(default_factory=Tally)
    ruled_out: float | None = None
    failure: str | None = None
    command: str | None = None
    experiments: dict[Experiment, Tally] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    pollutions: list[Pollution] = field(default_factory=list)
    victims: list[Victim] = field(default_factory=list)
    cut_short: str | None = None
    found_by: str | None = None
    ran_alone: bool = True


@dataclass(frozen=True, kw_only=True)
class NewHunt(_Result):
    """`classname` and `name` are what reports call the test; without them it is looked up by `hunted_as`.

    `origin` holds the parameters of an upload, as text.
    """

    classname: str | None = None
    name: str | None = None
    origin: dict[str, str]


@dataclass(frozen=True)
class NewReplay:
    """`runs` leaves out the runs in which the test was skipped.

    `in_suite` says that it also passed after each of the hunt's other polluters and in its suite, and `load`
    that the runs had CPU load although the recipe asks for none.
    """

    failures: int
    runs: int
    origin: dict[str, str]
    in_suite: bool = False
    load: bool = False


@dataclass(frozen=True)
class HuntReceipt:
    """`id` is the hunt's. `case` and `stage` are null if the test has no case.

    `other_cases` are those of the other victims, to which the hunt was attached as well. `waiting_for`
    is the note of a case that is being verified.
    """

    id: int
    case: int | None
    stage: str | None
    page: str
    other_cases: list[int] = field(default_factory=list)
    waiting_for: str | None = None


@dataclass(frozen=True)
class Replay:
    failures: int
    runs: int
    commit: str | None
    dirty: bool | None
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Hunt(_Result):
    """`test` is an id, and `hunted_as` the name that the command was given."""

    id: int
    test: int
    polluters: list[str]
    commit: str | None
    dirty: bool | None
    at: datetime
    replays: list[Replay]
