"""Removes the results that a build cache restored from a parsed upload: those tests did not run."""

from array import array
from collections.abc import Container
from dataclasses import dataclass, replace

from flakeboard.domain.reading import Outcome, Reading


@dataclass(frozen=True, slots=True)
class Cached:
    tests: tuple[int, ...] = ()  # with no attempt left, as indexes into `Reading.tests`
    failed: int = 0  # tests whose last restored attempt was a failure


def drop_cached(reading: Reading, seen: Container[bytes] = (), *, everything: bool = False) -> Cached:
    """Drops the suites whose digests have been seen, and those that their runner marks. Tests stay listed."""
    fresh = []
    last_outcomes: dict[int, Outcome] = {}
    for suite in reading.suites:
        if everything or suite.cached or (suite.digest and suite.digest in seen):
            last_outcomes.update((reading.test[at], reading.outcome[at]) for at in suite.positions)
        else:
            fresh.append(suite)
    if not last_outcomes:
        return Cached()

    kept: list[int] = []
    reading.suites = []
    for suite in fresh:
        reading.suites.append(replace(suite, positions=range(len(kept), len(kept) + len(suite.positions))))
        kept += suite.positions
    _keep_attempts(reading, kept)
    _renumber_retries(reading, last_outcomes)
    for test in set(reading.test):
        last_outcomes.pop(test, None)
    return Cached(tuple(last_outcomes), sum(outcome is Outcome.FAILED for outcome in last_outcomes.values()))


def _keep_attempts(reading: Reading, kept: list[int]) -> None:
    reading.test = array("i", [reading.test[at] for at in kept])
    reading.outcome = [reading.outcome[at] for at in kept]
    reading.seconds = [reading.seconds[at] for at in kept]
    reading.retry = [reading.retry[at] for at in kept]
    for name in ("failures", "variant", "assertions", "output_size", "worker", "observed"):
        if known := getattr(reading, name):
            setattr(reading, name, {new: known[old] for new, old in enumerate(kept) if old in known})


def _renumber_retries(reading: Reading, cut: Container[int]) -> None:
    """A retry of an attempt that is gone is a first attempt."""
    previous: dict[tuple[int, str | None], int] = {}
    for at, test in enumerate(reading.test):
        if test in cut:
            series = test, reading.variant.get(at)
            reading.retry[at] = previous[series] = min(reading.retry[at], previous.get(series, -1) + 1)
