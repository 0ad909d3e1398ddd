"""What `flakeboard import` asks the server."""

from dataclasses import dataclass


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
