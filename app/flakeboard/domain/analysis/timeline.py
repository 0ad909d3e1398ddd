"""The facts of a project's uploads as columns, oldest first. Rules refer to an upload by its row here."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    combined,
    renumbered,
    rows_where,
    unique,
)
from flakeboard.domain.analysis.cache import Amounts, AnalysisCache, Batch, Rows, Spans, Totals
from flakeboard.domain.analysis.lineage import Lineage, default_branch, trace
from flakeboard.domain.analysis.ordering import in_order
from flakeboard.domain.analysis.summaries import (
    FAILED,
    PASSED,
    SKIPPED,
    Failures,
    list_failures,
    may_hold,
    upload_contents,
    upload_facts,
)
from flakeboard.domain.failures.causes import suggested_cause
from flakeboard.domain.failures.signatures import NO_DETAILS, error_of, shared_reasons
from flakeboard.domain.findings import Cause
from flakeboard.domain.history import NO_ID, History, Upload

CI_PLACE = 0
CACHED = 3  # beside the outcomes, in the totals of a test
_NO_ROWS = np.zeros(0, np.intp)


@dataclass(frozen=True, slots=True)
class Timeline:
    history: History
    cache: AnalysisCache
    uploads: Sequence[Upload]
    attempts: Rows
    facts: NDArray[Any]  # `summaries.py` names the fields of these two
    contents: NDArray[Any]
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
    size: Ints  # first attempts, skips and cached results included
    executed: Ints  # first attempts, less any attempts that were skipped
    seconds: Floats

    hosts: Sequence[str]
    variants: Sequence[str]
    variant_set: Ints  # for each upload, into `variant_numbers`
    variant_numbers: Sequence[Ints]  # from an upload's inner variants into `variants`

    empty_signatures: Sequence[int]  # the signatures of failures that said nothing, and so are like no other
    reason: Ints  # from a signature to the one that stands for all with its reason, for comparing tests

    tests: Ints  # the ids of those with an attempt, ascending
    slot: Ints  # from a test's id to its place in `tests`, or NONE
    counts: NDArray[np.int32]  # by [test id, env: ci then local, outcome or CACHED]
    totals: Sequence[Totals]  # the same for each group of peers
    spans: tuple[Spans, Spans]  # in CI, and locally

    shared: dict[Hashable, Any] = field(default_factory=dict)  # what tests with the same uploads share

    def __len__(self) -> int:
        return len(self.uploads)

    def total(self, key: Hashable, uploads: Flags, things: int, amounts: Amounts) -> NDArray[np.int64]:
        """Totals over the flagged uploads, indexed by [quantity, test slot]."""
        return self.by_slot(self.cache.total(key, uploads, things, amounts))

    def by_slot(self, totals: Totals) -> NDArray[np.int64]:
        amounts = np.zeros((len(totals.amounts), len(self.tests) + 1), np.int64)  # the spare place is NONE's
        amounts[:, self.slot[totals.tests]] = totals.amounts
        return amounts[:, :-1]

    def place_name(self, row: int) -> Hashable:
        """Unlike its number, the same in every pass."""
        return _place_name(self.local[row], self.host[row], self.uploads[row])

    def rows_holding(self, tests: Ints, start: int = 0) -> Ints:
        """All from `start` on that may hold an attempt of these tests."""
        may = np.zeros(len(self), np.bool_)
        for side, spans in zip((~self.local, self.local), self.spans, strict=True):
            if len(held := tests[spans.last[tests] != NONE]):
                rows = slice(spans.first[held].min(), spans.last[held].max() + 1)
                may[rows] |= side[rows]
        candidates = start + rows_where(may[start:])
        return candidates[may_hold(self.contents, candidates, tests)]

    def recurring(self, tests: Ints) -> Flags:
        """Whether more than one run holds each. Some suites make up names each time."""
        runs = [
            (np.append(self.run, len(self))[each.first[tests]], np.append(self.run, NONE)[each.last[tests]])
            for each in self.spans
        ]
        first, last = zip(*runs, strict=True)
        recurs: Flags = np.minimum(*first) < np.maximum(*last)
        return recurs

    def cached_rows(self, tests: Ints) -> Mapping[int, Ints]:
        """For each of these tests, the uploads in which a cache restored its result."""
        ever = tests[tests < len(self.counts)]
        ever = ever[self.counts[ever, :, CACHED].any(axis=1)]
        found = self.cache.rows_of(
            "cached", ever, rows_where(self.contents["cached"] > 0), self.attempts.cached
        )
        return dict.fromkeys(tests.tolist(), _NO_ROWS) | found

    def has_attempts(self, test: int) -> bool:
        return test < len(self.slot) and bool(self.slot[test] != NONE)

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
        return tuple(self.facts["id"][unique(rows)[::-1][:most]].tolist())


def build_timeline(history: History, cache: AnalysisCache | None = None) -> Timeline:
    cache = cache or AnalysisCache()
    uploads = in_order(history, cache.ordered_runs)
    cache.begin_pass(Rows(history, uploads))
    facts, contents = upload_facts(cache), upload_contents(cache)
    at, local, run = facts["at"].copy(), facts["local"].copy(), renumbered(facts["run"])
    hosts, host = _reused_hosts(uploads, facts["host"], run)
    place = np.where(local, host - NONE + 1, CI_PLACE)
    peers = renumbered(combined(place, facts["variant"]))
    variants, variant_set, variant_numbers = _variants(uploads, facts["all_variants"])
    different = [uploads[row] for row in rows_where(facts["new_code"]).tolist()]
    default = default_branch(history.default_branch, different)
    failures = list_failures(contents)

    totals = []
    counts = np.zeros((cache.id_limit, 2, CACHED + 1), np.int32)
    for number, row in enumerate(np.unique(peers, return_index=True)[1].tolist()):
        key = "outcomes", _place_name(local[row], host[row], uploads[row]), uploads[row].origin.variant
        totals.append(cache.total(key, peers == number, CACHED + 1, _outcomes))
        counts[totals[-1].tests, int(local[row])] += totals[-1].amounts.T
    tests = np.flatnonzero(counts[:, :, :CACHED].any(axis=(1, 2)))
    slot = np.full(cache.id_limit, NONE, np.intp)
    slot[tests] = np.arange(len(tests))
    return Timeline(
        history=history,
        cache=cache,
        uploads=uploads,
        attempts=cache.rows,
        facts=facts,
        contents=contents,
        failures=failures,
        default_branch=default,
        lineage=trace(different, facts["new_code"].cumsum() - 1, at, default),
        at=at,
        local=local,
        run=run,
        job=renumbered(combined(run, facts["variant"])),
        host=host,
        place=place,
        peers=peers,
        size=contents["first_attempts"] + contents["cached"],
        executed=contents["first_attempts"] - contents["skipped"],
        seconds=contents["seconds"].copy(),
        hosts=hosts,
        variants=variants,
        variant_set=variant_set,
        variant_numbers=variant_numbers,
        empty_signatures=[NO_ID, *(key for key, text in history.signatures.items() if text == NO_DETAILS)],
        reason=_reasons(history, failures),
        tests=tests,
        slot=slot,
        counts=counts,
        totals=totals,
        spans=(cache.spans("spans in CI", ~local), cache.spans("local spans", local)),
    )


def _outcomes(batch: Batch) -> list[tuple[Ints, int]]:
    return [
        *((batch.test[batch.outcome == each], 1) for each in (PASSED, FAILED, SKIPPED)),
        (batch.cached, 1),
    ]


def _place_name(local: np.bool_, host: int, upload: Upload) -> Hashable:
    return bool(local), upload.origin.host if local and host != NONE else None


def _reasons(history: History, failures: Failures) -> Ints:
    shared = shared_reasons(history.signatures)
    reason = np.arange(max([failures.signature.max(initial=NO_ID), *shared]) + 1)
    reason[list(shared)] = list(shared.values())
    return reason


def _reused_hosts(uploads: Sequence[Upload], host: Ints, run: Ints) -> tuple[list[str], Ints]:
    _, first, host = np.unique(host, return_index=True, return_inverse=True)
    reused = unique(host[run != run[first][host]]).tolist()
    named = sorted((name, each) for each in reused if (name := uploads[first[each]].origin.host))
    numbers = np.full(len(first), NONE, np.intp)
    numbers[[each for _, each in named]] = np.arange(len(named))
    return [name for name, _ in named], numbers[host]


def _variants(uploads: Sequence[Upload], sets: Ints) -> tuple[list[str], Ints, list[Ints]]:
    _, first, sets = np.unique(sets, return_index=True, return_inverse=True)
    examples = (uploads[row] for row in first.tolist())
    named = [list(map(each.variant_name, range(len(each.inner_variants) + 1))) for each in examples]
    variants = sorted({name for names in named for name in names})
    numbers = {name: number for number, name in enumerate(variants)}
    return variants, sets, [np.array([numbers[name] for name in names], np.int32) for names in named]
