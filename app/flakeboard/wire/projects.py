"""A project as the API shows it."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.wire.envelopes import Strict


@dataclass(frozen=True)
class ProjectReference:
    name: str
    simulated: bool


@dataclass(frozen=True)
class Project(ProjectReference):
    """`default_branch` is the one in force. The window is null until there is a run."""

    default_branch: str | None
    default_branch_detected: bool
    window_days: int
    retention_days: int
    window_start: datetime | None
    window_end: datetime | None
    ci_runs: int
    local_runs: int
    verdicts: dict[str, int]
    warnings: list[str]  # about its settings


@dataclass(frozen=True)
class ProjectChange(Strict):
    """A setting that is left out stays as it is. An empty `default_branch` goes back to detecting it."""

    default_branch: str | None = None
    window_days: int | None = None


@dataclass(frozen=True)
class Retention(Strict):
    """How long a run is kept after it was uploaded. 0 is for ever."""

    days: int


@dataclass(frozen=True)
class HeldCodeowners:
    """The commit whose CODEOWNERS the server holds, or null, and the branch that it takes for the default."""

    commit: str | None
    committed_at: datetime | None
    default_branch: str | None
