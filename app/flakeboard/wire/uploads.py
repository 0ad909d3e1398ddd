"""The answers that an uploading client gets."""

from dataclasses import dataclass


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
