"""What the rules for cases read: one pass of the analysis, its history, and look-ups over both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.result import Analysis, Execution
from flakeboard.domain.cases.verification.ancestry import CommitGraph, Fix, FixTrace
from flakeboard.domain.cases.verification.proof import FixLocation
from flakeboard.domain.failures.signatures import NO_DETAILS, error_of, names_a_cause, shared_reasons
from flakeboard.domain.findings import Assessment, Hazard, Standing, Verdict
from flakeboard.domain.hazards.naming import covers
from flakeboard.domain.hazards.observations import parse_observation
from flakeboard.domain.hazards.resources import hazards_of
from flakeboard.domain.history import NO_ID, History, Upload
from flakeboard.domain.renames.joins import Joins

_QUIET = Assessment(Verdict.STABLE, "")


@dataclass(frozen=True, slots=True)
class FlakyFailures:
    """The uploads in which a test failed on good code."""

    uploads: set[int]
    by_reason: Mapping[int, set[int]]  # only those with details


class CaseContext:
    """Every look-up is lazy and cached, since most passes need few of them."""

    def __init__(self, history: History, analysis: Analysis, now: datetime, allowed: Sequence[str]) -> None:
        self.history = history
        self.analysis = analysis
        self.now = now
        self.allowed = allowed  # the patterns of the project's allow-list
        self._timeline = timeline = analysis.timeline
        self.uploads = {upload.id: upload for upload in timeline.uploads}
        self.start = timeline.uploads[int(timeline.at.argmin())].at if self.uploads else now
        self.end = timeline.uploads[int(timeline.at.argmax())].at if self.uploads else now
        self._executions: dict[int, Sequence[Execution]] = {}
        self._hazards: dict[int, tuple[Hazard, ...] | None] = {NO_ID: None}
        self._traces: dict[tuple[object, ...], FixTrace] = {}
        self._flaky_failures: dict[tuple[int, tuple[int, ...]], FlakyFailures] = {}

    @cached_property
    def commits(self) -> CommitGraph:
        return CommitGraph(self.history.uploads, self.analysis.overview.default_branch)

    @cached_property
    def checksum(self) -> int:
        """Equal for passes over the same runs, so that claiming one fix does not verify all others again."""
        overview, tallies = self.analysis.overview, self.analysis.tallies
        facts = (
            crc32(self._timeline.facts["checksum"].tobytes()),
            [outage.upload for outage in overview.outages],
            overview.default_branch,
        )
        return crc32(repr(facts).encode() + tallies.test.tobytes() + tallies.counts.tobytes())

    @cached_property
    def joins(self) -> Joins:
        return Joins(self.history.successors)

    def suite_size(self, upload: Upload) -> int:
        """The different tests in all the shards of its run and variant."""
        return self._suite_sizes[upload.id]

    def size(self, upload: Upload) -> int:
        """Its attempts and cached results."""
        return self._sizes[upload.id]

    def slowdown(self, upload: Upload) -> float:
        return self._slowdowns[upload.id]

    @cached_property
    def _suite_sizes(self) -> dict[int, int]:
        return self._by_id(self._timeline.contents["suite_size"])

    @cached_property
    def _sizes(self) -> dict[int, int]:
        return self._by_id(self._timeline.contents["attempts"] + self._timeline.contents["cached"])

    @cached_property
    def _slowdowns(self) -> dict[int, float]:
        return self._by_id(self.analysis.slowdown)

    def _by_id(self, by_row: NDArray[Any]) -> dict[int, Any]:
        return dict(zip(self.uploads, by_row.tolist(), strict=True))

    def cached_in(self, test: int) -> list[Upload]:
        """The uploads in which a cache restored the test's result, oldest first."""
        rows = self._timeline.cached_rows(np.array([test]))[test].tolist()
        return sorted(
            (self._timeline.uploads[row] for row in rows), key=lambda upload: (upload.at, upload.id)
        )

    def hazards(self, test: int, upload: int) -> list[Hazard] | None:
        """None if the test was not observed. The allow-list plays no part: allowing a write fixes nothing."""
        attempts = self.history.attempts[upload]
        if attempts.observation is None:
            return None
        ids = set(attempts.observation[attempts.test == test].tolist())
        self._read(ids)
        observed = [hazards for each in ids if (hazards := self._hazards[each]) is not None]
        return [hazard for hazards in observed for hazard in hazards] if observed else None

    def last_touched(self, resource: str) -> datetime | None:
        """By any test, whether or not the analysis still reports the hazard."""
        return max((at for each, at in self._last_touched.items() if covers(resource, each)), default=None)

    @cached_property
    def _last_touched(self) -> dict[str, datetime]:
        latest: dict[int, datetime] = {}
        rows = self._timeline.at.argsort(kind="stable")
        last_rows = dict(
            zip(self._timeline.contents["observations"][rows].tolist(), rows.tolist(), strict=True)
        )
        for records, row in sorted(last_rows.items(), key=lambda item: self._timeline.at[item[1]]):
            latest.update(dict.fromkeys(records, self._timeline.uploads[row].at))
        self._read(set(latest))
        in_order = sorted(latest.items(), key=lambda item: item[1])
        return {hazard.resource: at for each, at in in_order for hazard in self._hazards[each] or ()}

    def _read(self, ids: set[int]) -> None:
        for each in ids.difference(self._hazards):
            observation = parse_observation(self.history.observations.get(each))
            self._hazards[each] = None if observation is None else hazards_of(observation)

    def assessment(self, test: int) -> Assessment:
        return self.analysis.assessments.get(test, _QUIET)

    def flaky_failures(self, test: int, but_for: tuple[int, ...]) -> FlakyFailures:
        """Leaving out these signatures. Every test in a cluster asks this of every other."""
        if (test, but_for) not in self._flaky_failures:
            signatures = {
                failure.upload: failure.signature
                for failure in self.assessment(test).failures
                if failure.standing is Standing.COUNTED and failure.signature not in but_for
            }
            by_reason = defaultdict(set)
            for upload, signature in signatures.items():
                if self.has_details(signature):
                    by_reason[self.reason(signature)].add(upload)
            self._flaky_failures[test, but_for] = FlakyFailures(set(signatures), by_reason)
        return self._flaky_failures[test, but_for]

    def fetch_executions(self, tests: Iterable[int]) -> None:
        """Loads these tests' executions in one search of the history, in place of one search each."""
        if new := [test for test in tests if test not in self._executions]:
            self._executions |= self.analysis.executions(new)
            self._timeline.cached_rows(np.array(new))

    def executions(self, test: int) -> Sequence[Execution]:
        self.fetch_executions([test])
        return self._executions[test]

    def has_details(self, signature: int) -> bool:
        """A failure with no details is no evidence of a shared cause, nor of a new one."""
        return self.history.signatures.get(signature) != NO_DETAILS

    def names_a_cause(self, signature: int, test_name: str) -> bool:
        return names_a_cause(self.history.signatures.get(signature, NO_DETAILS), test_name)

    @cached_property
    def _reasons(self) -> dict[int, int]:
        return shared_reasons(self.history.signatures)

    def reason(self, signature: int) -> int:
        """Equal for signatures that differ only in where the error arose."""
        return self._reasons.get(signature, signature)

    def errors(self, signatures: Iterable[int]) -> set[str]:
        return {error_of(self.history.signatures.get(each, str(each))) for each in signatures}

    def signatures(self, execution: Execution) -> tuple[int, ...]:
        return tuple(filter(self.has_details, execution.signatures))

    def trace(self, fix: Fix, earlier: FixLocation) -> FixTrace:
        # One commit often fixes many cases, and when it was claimed makes no difference to where it went.
        key = (fix.commit, earlier) if fix.commit and fix.pull_request is None else (fix, earlier)
        if key not in self._traces:
            self._traces[key] = self.commits.trace(fix, earlier)
        return self._traces[key]
