"""A parsed report: its suites and cases, which a runner's rules then turn into attempts."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from flakeboard.domain.parsed_reports import Outcome

if TYPE_CHECKING:
    from flakeboard.domain.runners.base import Runner

SUITE_ERROR = "(suite error)"  # the name that we give to a failure outside any case
UNRECORDED = "unrecorded"  # the tag of a failure that the report implies but does not describe

_JOINED_RESULTS = 10  # kept of an attempt that was written in pieces
_SKIPPED_STATUSES = frozenset({"notrun", "disabled", "skipped", "suppressed", "ignored", "pending"})
_FAILED_STATUSES = frozenset({"fail", "failed", "failure", "error", "errored", "timedout", "panicked"})


@dataclass(slots=True)
class Result:
    """A child that says how an attempt ended: `failure`, `error`, `skipped`, `flakyFailure` and so on.

    Cases may share one once it has been read, so replace it instead of changing it.
    """

    tag: str
    type: str = ""
    message: str = ""
    text: str = ""
    output: str = ""
    seconds: float | None = None
    file: str | None = None


@dataclass(slots=True)
class Detail:
    """What a case holds besides its names and its time. Most cases have none."""

    results: tuple[Result, ...] = ()
    retries: tuple[Result, ...] = ()  # the other attempts, where they are written as children
    status: str = ""
    output: str = ""
    output_size: int | None = None
    assertions: int | None = None
    invocations: int = 1
    expected_to_fail: bool = False
    retry: int = 0
    worker: str | None = None
    observed: str | None = None
    source: str | None = None  # the test's file, which the probe gives even where it is no part of the key
    is_shared: bool = field(default=False, compare=False)  # between cases

    @property
    def is_plain_pass(self) -> bool:
        is_retried = self.retries or self.retry or self.invocations > 1
        return not (is_retried or self.results or self.status or self.expected_to_fail)


@dataclass(slots=True, eq=False)
class Suite:
    """A `testsuite` element, or the root where cases sit directly under it."""

    report: "Report"
    path: tuple[str, ...] = ()  # its name, after those of the suites around it
    file: str | None = None
    hostname: str = ""
    timestamp: str = ""
    declared_tests: int | None = None
    seconds: float | None = None
    variant: str = ""  # such as a browser
    digest: bytes | None = None  # of its cases as written and its time stamp, if it has one
    is_repeated: bool = False  # it holds each of its tests several times
    cached: bool = False  # its runner says that it did not run again

    @property
    def stamp(self) -> str:
        return self.timestamp or self.report.root.get("timestamp", "")


@dataclass(slots=True)
class BatchedPasses:
    """Plain passes that come straight after a case which is one too, in its suite, kept as columns."""

    classnames: list[str]
    names: list[str]
    seconds: list[float]
    keys: list[str] = field(default_factory=list)  # filled in as the dialect is applied


@dataclass(slots=True, eq=False)
class TestCase:
    """A `testcase` element. The last two fields are filled in as the dialect is applied."""

    suite: Suite
    classname: str
    name: str
    file: str | None
    seconds: float | None
    detail: Detail | None = None
    batched_passes: BatchedPasses | None = None
    key: str = ""  # empty once the case has been folded into another
    occurrence: int = 1  # among different tests that nothing else tells apart

    @property
    def results(self) -> tuple[Result, ...]:
        return self.detail.results if self.detail else ()

    @property
    def runner(self) -> "Runner":
        return self.suite.report.runner

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.tag != "skipped"]

    @property
    def outcome(self) -> Outcome:
        detail = self.detail
        if detail is None:
            return Outcome.PASSED
        skips = [result for result in detail.results if result.tag == "skipped"]
        # A todo is run and its failure written, but that does not fail the run.
        if len(skips) < len(detail.results) and all(skip.type != "todo" for skip in skips):
            return Outcome.FAILED
        if skips or detail.status in _SKIPPED_STATUSES:
            return Outcome.SKIPPED
        return Outcome.FAILED if detail.status in _FAILED_STATUSES else Outcome.PASSED

    @property
    def failed(self) -> bool:
        return self.outcome is Outcome.FAILED

    def retry_after(self, earlier: "TestCase") -> None:
        """Numbers this case as the attempt that follows all of another's."""
        before = earlier.detail or Detail()
        self.detailed().retry = before.retry + max(1 + len(before.retries), before.invocations)

    def absorb(self, piece: "TestCase") -> None:
        """Takes in a further case that describes the same attempt."""
        self.detailed().results = (*self.results, *piece.results)[:_JOINED_RESULTS]
        if piece.seconds is not None:
            self.seconds = (self.seconds or 0) + piece.seconds
        piece.key = ""

    def unrecorded_failure(self) -> Result:
        """For an earlier attempt. It most likely failed as this one did, and says that this is assumed."""
        for known in self.failures:
            note = "[The report describes only the last attempt of this test. That failure is shown here.]"
            return Result(UNRECORDED, known.type, known.message, known.text, output=note)
        return Result(UNRECORDED, output="[The report shows that this attempt was retried, but not why.]")

    def detailed(self) -> Detail:
        """The case's own `Detail`, created if need be, so that it can be changed."""
        if self.detail is None:
            self.detail = Detail()
        elif self.detail.is_shared:
            self.detail = replace(self.detail, is_shared=False)
        return self.detail

    def batched_cases(self) -> Iterator["TestCase"]:
        """New objects: changing them changes nothing in the report."""
        if batched_passes := self.batched_passes:
            keys = batched_passes.keys or [""] * len(batched_passes.names)
            columns = zip(
                batched_passes.classnames, batched_passes.names, batched_passes.seconds, keys, strict=True
            )
            for classname, name, seconds, key in columns:
                yield TestCase(self.suite, classname, name, self.file, seconds, key=key)


@dataclass(slots=True, eq=False)
class Report:
    name: str
    runner: "Runner"
    cases: list[TestCase] = field(default_factory=list)  # batched passes are added by `expand_batches`
    root_tag: str = ""
    root: dict[str, str] = field(default_factory=dict)  # attributes
    first_suite: dict[str, str] = field(default_factory=dict)  # attributes
    marks: set[str] = field(default_factory=set)  # those of `Runner.marks` that it holds
    seed: str | None = None
    observed: str | None = None
    flaky_cases: list[TestCase] = field(default_factory=list)  # with the attribute `flaky`
    has_cut_retries: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def first_case(self) -> TestCase:
        """An empty one if there is none."""
        return self.cases[0] if self.cases else TestCase(Suite(self), "", "", None, None)

    def by_suite(self) -> dict[Suite, list[TestCase]]:
        """The cases of each suite, without batched passes."""
        suites = defaultdict(list)
        for case in self.cases:
            suites[case.suite].append(case)
        return suites

    def drop(self, suites: Container[Suite]) -> None:
        self.cases = [case for case in self.cases if case.suite not in suites]

    def every_case(self) -> Iterator[TestCase]:
        """All cases, including batched passes. Those are copies, so changing them has no effect."""
        for case in self.cases:
            yield case
            if case.batched_passes:
                yield from case.batched_cases()

    def expand_batches(self) -> None:
        """Turns each batched pass into a `TestCase`, so that a runner's rule can change it."""
        waiting, self.cases = self.cases[::-1], []
        while waiting:
            self.cases.append(case := waiting.pop())
            if case.batched_passes:
                self.cases += case.batched_cases()
                case.batched_passes = None
