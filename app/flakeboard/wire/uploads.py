"""Runs and uploads as the API shows them, and the answers that `upload` and `import` get."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.domain.origin import Env, Trigger


@dataclass(frozen=True)
class AttemptCounts:
    passed: int
    failed: int
    skipped: int


@dataclass(frozen=True)
class UploadReceipt:
    """What the server read. A dry run has no `id`, `run` or `page`.

    `cached` of the `tests` did not run: a cache restored their results, which are not among the `attempts`.
    """

    id: int | None
    duplicate: bool
    tests: int
    duration: float | None
    attempts: AttemptCounts
    warnings: list[str]
    run: int | None
    page: str | None
    cached: int = 0


@dataclass(frozen=True)
class NewFinding:
    """`kind` is `flaky`, `broken`, or the kind of a divergence or hazard."""

    test: int
    classname: str
    name: str
    kind: str
    summary: str
    page: str


@dataclass(frozen=True)
class NewFindings:
    """The findings that appeared with an upload or after it, and still hold. `items` may be cut short."""

    items: list[NewFinding]
    total: int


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


@dataclass(frozen=True)
class RunKeys:
    """The `run` parameter of every stored upload from CI, less the round that `--repeat` adds."""

    keys: list[str]


@dataclass(frozen=True)
class CostlyFlake:
    test: int
    classname: str
    name: str
    node_id: str | None
    reason: str
    red_runs: int
    retries: int
    seconds_lost: float
    page: str


@dataclass(frozen=True)
class CostliestFlakes:
    """The first few of `total`."""

    items: list[CostlyFlake]
    total: int
