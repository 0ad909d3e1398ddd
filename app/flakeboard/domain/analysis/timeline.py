"""The facts of a project's uploads as columns, oldest first. Rules refer to an upload by its row here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Floats, Ints, numbered
from flakeboard.domain.analysis.batches import Batch, in_batches
from flakeboard.domain.analysis.default_branch import default_branch
from flakeboard.domain.analysis.failures import Failures, list_failures
from flakeboard.domain.analysis.lineage import Lineage, trace
from flakeboard.domain.analysis.ordering import in_order
from flakeboard.domain.failures.causes import suggested_cause
from flakeboard.domain.failures.signatures import NO_DETAILS, error_of, shared_reasons
from flakeboard.domain.findings import Cause
from flakeboard.domain.history import NO_ID, Attempts, History, Integers, Upload, presence
from flakeboard.domain.origin import Env

CI_PLACE = 0


@dataclass(frozen=True, slots=True)
class Timeline:
    history: History
    uploads: Sequence[Upload]
    attempts: Sequence[Attempts]
    cached: Mapping[int, Integers]  # by row: the tests whose results a cache restored
    alike: Sequence[list[int]]  # the rows of uploads that share one column of tests
    failures: Failures
    default_branch: str | None
    lineage: Lineage

    at: Floats  # seconds since the epoch
    local: Flags
    run: Ints
    job: Ints  # equal for the shards of one run and variant
    host: Ints  # into `hosts`; NONE where it is unknown or ran only one run
    place: Ints  # CI_PLACE for all of CI, whose runners are interchangeable; else one for each machine
    peers: Ints  # equal for the same place and variant

    hosts: Sequence[str]
    variants: Sequence[str]
    variant_numbers: Sequence[Ints]  # for each upload, from its inner variants into `variants`

    mute: Sequence[int]  # the signatures of failures that said nothing, and so are like no other
    reason: Ints  # from a signature to the one that stands for all with its reason, for comparing tests

    tests: Ints  # the ids of those with an attempt, ascending
    slot: Ints  # from a test's id to its place in `tests`, or NONE

    def __len__(self) -> int:
        return len(self.uploads)

    def batches(self, rows: Ints) -> Iterator[Batch]:
        return in_batches(self.attempts, rows)

    def cached_rows(self, tests: Ints) -> Mapping[int, Ints]:
        """For each of these tests, the uploads in which a cache restored its result."""
        wanted = np.zeros(len(self.slot), np.bool_)
        wanted[tests] = True
        found: dict[int, Ints] = defaultdict(lambda: np.zeros(0, np.intp))
        if parts := [some[wanted.take(some)] for some in self.cached.values()]:
            test = np.concatenate(parts)
            order = test.argsort(kind="stable")
            rows = np.repeat(list(self.cached), list(map(len, parts)))[order]
            keys, starts = np.unique(test[order], return_index=True)
            found.update(zip(keys.tolist(), np.split(rows, starts)[1:], strict=True))
        return found

    def name(self, test: int) -> str:
        names = self.history.names.get(test)
        return names.name if names else f"test {test}"

    def blames_infrastructure(self, signature: int) -> bool:
        """Whether a failure's wording points away from the code."""
        cause = suggested_cause(error_of(self.history.signatures.get(signature, "")))
        return cause in (Cause.NETWORK, Cause.INFRASTRUCTURE, Cause.RESOURCES)

    def sort_key(self, test: int) -> tuple[str, ...]:
        """For breaking ties between tests, since their ids depend on arrival."""
        names = self.history.names.get(test)
        return (names.name, names.classname, names.suite) if names else ()

    def latest_ids(self, rows: Ints, most: int = 10) -> tuple[int, ...]:
        """The ids of the latest of these uploads, newest first."""
        return tuple(self.uploads[row].id for row in sorted(set(rows.tolist()), reverse=True)[:most])


def lay_out(history: History) -> Timeline:
    uploads = in_order(history)
    attempts = [history.attempts[upload.id] for upload in uploads]
    at = np.array([upload.at.timestamp() for upload in uploads], np.float64)
    local = np.array([upload.origin.env == Env.LOCAL for upload in uploads], np.bool_)
    hosts, host = _reused_hosts(uploads)
    place = np.where(local, host - NONE + 1, CI_PLACE)
    variants, variant_numbers = _variants(uploads)
    default = default_branch(history.default_branch, uploads)
    cached = {row: history.cached[each.id] for row, each in enumerate(uploads) if each.id in history.cached}
    tests, slot = _tests(attempts, cached)
    failures = list_failures(attempts)
    return Timeline(
        history=history,
        uploads=uploads,
        attempts=attempts,
        cached=cached,
        alike=_alike(attempts),
        failures=failures,
        default_branch=default,
        lineage=trace(uploads, at, default),
        at=at,
        local=local,
        run=numbered(upload.run for upload in uploads),
        job=numbered((upload.run, upload.origin.variant) for upload in uploads),
        host=host,
        place=place,
        peers=numbered(zip(place.tolist(), (upload.origin.variant for upload in uploads), strict=True)),
        hosts=hosts,
        variants=variants,
        variant_numbers=variant_numbers,
        mute=[NO_ID, *(key for key, text in history.signatures.items() if text == NO_DETAILS)],
        reason=_reasons(history, failures),
        tests=tests,
        slot=slot,
    )


def _reasons(history: History, failures: Failures) -> Ints:
    shared = shared_reasons(history.signatures)
    reason = np.arange(max([failures.signature.max(initial=NO_ID), *shared]) + 1)
    reason[list(shared)] = list(shared.values())
    return reason


def _reused_hosts(uploads: Sequence[Upload]) -> tuple[list[str], Ints]:
    runs = Counter(host for host, _ in {(upload.origin.host, upload.run) for upload in uploads})
    hosts = sorted(host for host, number in runs.items() if host and number > 1)
    numbers = {host: number for number, host in enumerate(hosts)}
    return hosts, np.array([numbers.get(upload.origin.host or "", NONE) for upload in uploads], np.intp)


def _variants(uploads: Sequence[Upload]) -> tuple[list[str], list[Ints]]:
    keys = [(upload.origin.variant, upload.inner_variants) for upload in uploads]
    named = {
        key: [upload.variant_name(inner) for inner in range(len(upload.inner_variants) + 1)]
        for key, upload in dict(zip(keys, uploads, strict=True)).items()
    }
    variants = sorted({name for names in named.values() for name in names})
    numbers = {name: number for number, name in enumerate(variants)}
    lookups = {key: np.array([numbers[name] for name in names], np.int32) for key, names in named.items()}
    return variants, [lookups[key] for key in keys]


def _alike(attempts: Sequence[Attempts]) -> list[list[int]]:
    rows = defaultdict(list)
    for row, some in enumerate(attempts):
        rows[id(some.test)].append(row)
    return list(rows.values())


def _tests(attempts: Sequence[Attempts], cached: Mapping[int, Integers]) -> tuple[Ints, Ints]:
    seen = presence(some.test for some in attempts)
    tests = np.flatnonzero(seen)
    slot = np.full(max(len(seen), len(presence(cached.values()))), NONE, np.intp)
    slot[tests] = np.arange(len(tests))
    return tests, slot
