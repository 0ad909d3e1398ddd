"""Removes the results that a build cache restored from a parsed upload: those tests did not run."""

from array import array
from collections.abc import Container
from dataclasses import dataclass, replace

from flakeboard.domain.parsed_reports import Outcome, ParsedReports


@dataclass(frozen=True, slots=True)
class Cached:
    tests: tuple[int, ...] = ()  # with no attempt left, as indexes into `ParsedReports.tests`
    failed: int = 0  # tests whose last restored attempt was a failure


def drop_cached(parsed: ParsedReports, seen: Container[bytes] = (), *, everything: bool = False) -> Cached:
    """Drops the suites whose digests have been seen, and those that their runner marks. Tests stay listed."""
    fresh = []
    last_outcomes: dict[int, Outcome] = {}
    for suite in parsed.suites:
        if everything or suite.cached or (suite.digest and suite.digest in seen):
            last_outcomes.update((parsed.test[at], parsed.outcome[at]) for at in suite.positions)
        else:
            fresh.append(suite)
    if not last_outcomes:
        return Cached()

    kept: list[int] = []
    parsed.suites = []
    for suite in fresh:
        parsed.suites.append(replace(suite, positions=range(len(kept), len(kept) + len(suite.positions))))
        kept += suite.positions
    _keep_attempts(parsed, kept)
    _renumber_retries(parsed, last_outcomes)
    for test in set(parsed.test):
        last_outcomes.pop(test, None)
    return Cached(tuple(last_outcomes), sum(outcome is Outcome.FAILED for outcome in last_outcomes.values()))


def _keep_attempts(parsed: ParsedReports, kept: list[int]) -> None:
    parsed.test = array("i", [parsed.test[at] for at in kept])
    parsed.outcome = [parsed.outcome[at] for at in kept]
    parsed.seconds = [parsed.seconds[at] for at in kept]
    parsed.retry = [parsed.retry[at] for at in kept]
    for name in ("failures", "variant", "assertions", "output_size", "worker", "observed"):
        if known := getattr(parsed, name):
            setattr(parsed, name, {new: known[old] for new, old in enumerate(kept) if old in known})


def _renumber_retries(parsed: ParsedReports, cut: Container[int]) -> None:
    """A retry of an attempt that is gone is a first attempt."""
    previous: dict[tuple[int, str | None], int] = {}
    for at, test in enumerate(parsed.test):
        if test in cut:
            series = test, parsed.variant.get(at)
            parsed.retry[at] = previous[series] = min(parsed.retry[at], previous.get(series, -1) + 1)
