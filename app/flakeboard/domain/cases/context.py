"""What the rules for cases read: one pass of the analysis, its history, and look-ups over both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from operator import attrgetter
from zlib import crc32

import numpy as np

from flakeboard.domain.analysis.arrays import count
from flakeboard.domain.analysis.result import Analysis, Execution
from flakeboard.domain.cases.verification.ancestry import CommitGraph, Fix, FixTrace
from flakeboard.domain.cases.verification.proof import FixLocation
from flakeboard.domain.failures.signatures import NO_DETAILS, error_of, names_a_cause, shared_reasons
from flakeboard.domain.findings import Assessment, Hazard, Standing, Verdict
from flakeboard.domain.hazards.naming import covers
from flakeboard.domain.hazards.observations import parse_observation
from flakeboard.domain.hazards.resources import hazards_of
from flakeboard.domain.history import NO_ID, History, Integers, Upload, presence
from flakeboard.domain.parameters import CORRECTABLE
from flakeboard.domain.renames.joins import Joins

_CORRECTABLE = attrgetter(*CORRECTABLE)
_QUIET = Assessment(Verdict.STABLE, "")


@dataclass(frozen=True, slots=True)
class FlakyFailures:
    """The uploads in which a test failed on good code."""

    uploads: set[int]
    by_reason: Mapping[int, set[int]]  # only only those with details


class CaseContext:
    """Every look-up is lazy and cached, since most passes need few of them."""

    def __init__(
        self,
        history: History,
        analysis: Analysis,
        now: datetime,
        observations: Mapping[int, str],
        allowed: Sequence[str],
    ) -> None:
        self.history = history
        self.analysis = analysis
        self.now = now
        self.allowed = allowed  # the patterns of the project's allow-list
        self.uploads = {upload.id: upload for upload in history.uploads}
        self.start = min((upload.at for upload in history.uploads), default=now)
        self.end = max((upload.at for upload in history.uploads), default=now)
        self._executions = cache(analysis.executions)
        self._observations = observations  # the probe's records, by id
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
            # A person can correct where an upload came from.
            [(key, *_CORRECTABLE(self.uploads[key].origin)) for key in sorted(self.uploads)],
            [outage.upload for outage in overview.outages],
            overview.default_branch,
        )
        return crc32(repr(facts).encode() + tallies.test.tobytes() + tallies.counts.tobytes())

    @cached_property
    def joins(self) -> Joins:
        return Joins(self.history.successors)

    def suite_size(self, upload: Upload) -> int:
        """The different tests in all the shards of its run and variant."""
        return self._suite_sizes[upload.run, upload.origin.variant]

    @cached_property
    def _suite_sizes(self) -> dict[tuple[int, str | None], int]:
        shards = defaultdict(list)
        for upload in self.history.uploads:
            shards[upload.run, upload.origin.variant].append(self.history.attempts[upload.id].test)
            if upload.id in self.history.cached:
                shards[upload.run, upload.origin.variant].append(self.history.cached[upload.id])
        known: dict[frozenset[int], int] = {}  # most uploads share their column with others
        sizes = {}
        for job, columns in shards.items():
            if (key := frozenset(map(id, columns))) not in known:
                known[key] = count(presence(columns))
            sizes[job] = known[key]
        return sizes

    def cached_in(self, test: int) -> list[Upload]:
        """The uploads in which a cache restored the test's result, oldest first."""
        found = (self.uploads[upload] for tests, ids in self._cached if _holds(tests, test) for upload in ids)
        return sorted(found, key=lambda upload: (upload.at, upload.id))

    @cached_property
    def _cached(self) -> list[tuple[Integers, list[int]]]:
        """Each distinct list of cached tests, sorted, with the uploads that share it."""
        shared = defaultdict(list)
        for upload, tests in self.history.cached.items():
            shared[id(tests)].append(upload)
        return [(np.sort(self.history.cached[ids[0]]), ids) for ids in shared.values()]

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
        for upload in sorted(self.history.uploads, key=lambda upload: upload.at):
            if (column := self.history.attempts[upload.id].observation) is not None:
                latest.update(dict.fromkeys(np.unique(column).tolist(), upload.at))
        self._read(set(latest))
        in_order = sorted(latest.items(), key=lambda item: item[1])
        return {hazard.resource: at for each, at in in_order for hazard in self._hazards[each] or ()}

    def _read(self, ids: set[int]) -> None:
        for each in ids.difference(self._hazards):
            observation = parse_observation(self._observations.get(each))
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

    def executions(self, test: int) -> Sequence[Execution]:
        return self._executions(test)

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


def _holds(ascending: Integers, test: int) -> bool:
    place = int(ascending.searchsorted(test))
    return place < len(ascending) and bool(ascending[place] == test)
