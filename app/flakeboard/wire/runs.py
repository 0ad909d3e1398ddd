"""Runs and their uploads as the API shows them."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.origin import Env, Trigger
from flakeboard.wire.uploads import AttemptCounts


@dataclass(frozen=True)
class Upload:
    """`outage` is what counts: a person's ruling in `marked_outage` if there is one, else detection."""

    id: int
    run: int
    env: Env
    commit: str | None
    head_commit: str | None
    branch: str | None
    dirty: bool | None
    tree: str | None
    trigger: Trigger | None
    pull_request: int | None
    run_attempt: int | None
    shard: str | None
    variant: str | None
    host: str | None
    url: str | None
    seed: str | None
    load: float | None
    started_at: datetime | None
    received_at: datetime
    tests: int
    cached: int
    duration: float | None
    attempts: AttemptCounts
    warnings: list[str]
    outage: bool
    marked_outage: bool | None


@dataclass(frozen=True)
class Run:
    id: int
    env: Env
    at: datetime
    attempts: AttemptCounts
    uploads: list[Upload]
