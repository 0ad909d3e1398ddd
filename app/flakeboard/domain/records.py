"""Stored things, as pages and the API show them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from flakeboard.domain.attachments import Attachment
from flakeboard.domain.findings import Assessment, Verdict
from flakeboard.domain.history import Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env
from flakeboard.domain.parsed_reports import Failure


@dataclass(frozen=True, slots=True)
class Counts:
    """Attempts by outcome."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped)


@dataclass(frozen=True, slots=True)
class Test:
    id: int
    names: TestName
    joined_to: int | None  # the test that carries on its history since a rename
    first_seen_at: datetime


@dataclass(frozen=True, slots=True)
class AssessedTest:
    """A test with what the last analysis said of it. The counts are of the window."""

    id: int
    names: TestName
    assessment: Assessment
    ci: Counts
    local: Counts
    case: int | None
    owners: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Contents:
    """What was read from an upload's reports."""

    tests: int
    attempts: Counts
    seconds: float | None
    files: int
    producers: tuple[str, ...]
    warnings: tuple[str, ...]
    cached: int = 0  # of the tests; their restored results are not among the attempts
    cached_failures: int = 0  # of those
    file_names: tuple[str, ...] = ()  # of the first few


@dataclass(frozen=True, slots=True)
class StoredUpload:
    upload: Upload
    contents: Contents


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    env: Env
    at: datetime
    uploads: tuple[StoredUpload, ...]  # at least one, in order of arrival

    @property
    def attempts(self) -> Counts:
        return sum((stored.contents.attempts for stored in self.uploads), Counts())

    @property
    def cached(self) -> int:
        return sum(stored.contents.cached for stored in self.uploads)


@dataclass(frozen=True, slots=True)
class FailedAttempt:
    upload: int
    position: int  # in the upload's attempts
    test: int
    retry: int
    signature: int
    signature_text: str
    failure: Failure
    attachments: tuple[Attachment, ...] = ()  # where the query has looked them up


class Occurrence(NamedTuple):
    """A way of failing in an upload."""

    upload: int
    signature: int
    test: int | None = None  # under today's name; None for any


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing wrong with a test: `flaky`, `broken`, or a kind of divergence or hazard."""

    test: int
    kind: str
    side: str  # of a divergence; otherwise empty
    summary: str

    @property
    def key(self) -> tuple[int, str, str]:
        return self.test, self.kind, self.side


def findings_in(assessed: Mapping[int, Assessment]) -> Iterator[Finding]:
    for test, assessment in assessed.items():
        if assessment.verdict in (Verdict.FLAKY, Verdict.BROKEN):
            yield Finding(test, assessment.verdict.value, "", assessment.reason)
        for divergence in assessment.divergences:
            yield Finding(test, divergence.kind.value, divergence.side.value, divergence.summary)
        # The first hazard of a kind speaks for the others.
        for hazard in {hazard.kind: hazard for hazard in reversed(assessment.hazards)}.values():
            yield Finding(test, hazard.kind.value, "", hazard.summary)
