"""How tests did in one upload, with each one's retries and repeats taken together."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.history import NO_ID, Attempts, Upload
from flakeboard.domain.parsed_reports import Outcome


@dataclass(frozen=True, slots=True)
class Try:
    """A first attempt with its retries."""

    signatures: tuple[int, ...]  # of the attempts that failed, in order
    passed: bool  # in the end


@dataclass(frozen=True, slots=True)
class UploadOutcome:
    """One test in one variant of one upload. It was executed: skips are left out."""

    upload: int
    tries: tuple[Try, ...]

    @property
    def red(self) -> bool:
        return not all(each.passed for each in self.tries)

    @property
    def passed(self) -> bool:
        """At least once."""
        return any(each.passed for each in self.tries)

    @property
    def signatures(self) -> list[int]:
        """One for each failed attempt."""
        return [signature for each in self.tries for signature in each.signatures]


Place = tuple[int, str]  # a test and a variant


def failed_tests(attempts: Attempts) -> list[int]:
    return [int(test) for test in np.unique(attempts.test[attempts.outcome == Outcome.FAILED])]


def outcomes_in(upload: Upload, attempts: Attempts, tests: Collection[int]) -> dict[Place, UploadOutcome]:
    tries: dict[Place, list[Try]] = defaultdict(list)
    wanted = np.isin(attempts.test, list(tests)) & (attempts.outcome != Outcome.SKIPPED)
    for position in np.flatnonzero(wanted).tolist():
        inner = NO_ID if attempts.variant is None else int(attempts.variant[position])
        its = tries[int(attempts.test[position]), upload.variant_name(inner)]
        is_retry = attempts.retry[position] and its and not its[-1].passed
        signatures = its.pop().signatures if is_retry else ()
        passed = bool(attempts.outcome[position] == Outcome.PASSED)
        if not passed and attempts.signature is not None:
            signatures += (int(attempts.signature[position]),)
        its.append(Try(signatures, passed))
    return {place: UploadOutcome(upload.id, tuple(its)) for place, its in tries.items()}


def last_to_run(attempts: Attempts) -> int | None:
    """The test whose failure is the last thing that the upload executed, if a failure is."""
    executed = np.flatnonzero(attempts.outcome != Outcome.SKIPPED)
    ends_red = len(executed) and attempts.outcome[executed[-1]] == Outcome.FAILED
    return int(attempts.test[executed[-1]]) if ends_red else None


def never_reached(attempts: Attempts, last: int, earlier: Attempts) -> int | None:
    """How many tests came after `last` when it passed in `earlier`, if none of them was executed now.

    That is what stopping at the first failure looks like. None where `earlier` cannot tell.
    """
    passes = np.flatnonzero((earlier.test == last) & (earlier.outcome == Outcome.PASSED))
    if not len(passes):
        return None
    after = slice(passes[-1] + 1, None)
    later_tests = np.setdiff1d(earlier.test[after][earlier.outcome[after] != Outcome.SKIPPED], [last])
    executed = attempts.test[attempts.outcome != Outcome.SKIPPED]
    return 0 if np.isin(later_tests, executed).any() else len(later_tests)


def left_out(attempts: Attempts, green: Sequence[Attempts], cached: Sequence[int] = ()) -> int:
    """How many tests that every green upload executed were not executed now, less any that are new.

    A runner that works in parallel, or that loses a worker, leaves tests out anywhere in its report. Where
    tests are chosen or sharded afresh for each run, green uploads have little in common. A new test may be an
    old one renamed.
    """
    if not green:
        return 0
    usual = [_executed(each) for each in green]
    executed = _executed(attempts)
    return max(
        0, len(set.intersection(*usual).difference(executed, cached)) - len(executed.difference(*usual))
    )


def _executed(attempts: Attempts) -> set[int]:
    return set(attempts.test[attempts.outcome != Outcome.SKIPPED].tolist())
