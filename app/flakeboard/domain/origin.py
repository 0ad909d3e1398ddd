"""Where an upload came from: the code that was tested and the machine that tested it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Env(StrEnum):
    CI = "ci"
    LOCAL = "local"


class Trigger(StrEnum):
    PUSH = "push"
    PULL_REQUEST = "pull_request"
    MERGE_QUEUE = "merge_queue"
    SCHEDULE = "schedule"


@dataclass(frozen=True, slots=True)
class Origin:
    """The parameters of an upload, under their public names. None means unknown, never a default."""

    env: Env
    commit: str | None = None  # what was checked out, in lower case
    head_commit: str | None = None  # the author's commit, where CI tested a synthetic merge of it
    branch: str | None = None
    default_branch: str | None = None
    dirty: bool | None = None
    tree: str | None = None
    trigger: Trigger | None = None
    pull_request: int | None = None
    ancestors: tuple[str, ...] = ()  # newest first
    merged_pull_requests: tuple[int, ...] = ()  # named by the messages of the commit and its ancestors
    run: str | None = None  # joins shards
    run_attempt: int | None = None  # from 1; each re-run of a job is a run of its own
    shard: str | None = None
    variant: str | None = None
    host: str | None = None
    url: str | None = None
    started_at: datetime | None = None
    seed: str | None = None  # set when the order of tests was shuffled
    load: float | None = None  # share of the machine's CPU time that other processes took, 0 to 1
    job: str | None = None  # new for each re-run of a shard, where CI does not count them
    imported: bool | None = None  # read from a CI service's artifact after the run
