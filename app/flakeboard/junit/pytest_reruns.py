"""pytest's repeated cases: a teardown error, a rerun that looks like a pass, or a real repeat."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from flakeboard.domain.reading import Outcome
from flakeboard.junit.outcomes import failing_results, outcome_of
from flakeboard.junit.report import Case, Result
from flakeboard.junit.texts import label

UNRECORDED = "unrecorded"  # the tag of a failure that the report implies but does not describe

# The `flaky` plugin writes about zero for a failed attempt, however long it took.
_UNTIMED_SECONDS = 0.0015


class _Childless(Enum):
    """What a case with no result is, when another of the same test follows it."""

    RERUN = auto()
    PASS = auto()
    UNSURE = auto()


def settle_pytest(cases_of_suite: Sequence[Case], repeated: Sequence[list[Case]]) -> None:
    """`repeated` has the cases of each test that occurs more than once in the suite."""
    suite = cases_of_suite[0].suite
    joined = [_join_teardown_errors(cases) for cases in repeated]
    tests = [cases for cases in joined if len(cases) > 1]
    childless = [case for cases in tests for case in cases[:-1] if not case.results]
    if not childless:
        return
    meaning = _meaning_of_childless([case for case in cases_of_suite if case.key], tests, len(childless))
    if meaning is _Childless.PASS:
        return
    for cases in tests:
        _mark_reruns(cases, also_before_a_pass=meaning is _Childless.RERUN)
    if meaning is _Childless.UNSURE:
        suite.report.warnings.append(
            f"{suite.report.name} repeats tests such as {label(childless[0].name)} with no result, and its "
            "totals do not show whether those are reruns or passes. None is taken as a sign of flakiness. "
            "`flakeboard run` records every attempt."
        )


def _join_teardown_errors(cases: list[Case]) -> list[Case]:
    """A failure followed by an error in teardown is one attempt, written as two cases."""
    kept = cases[:1]
    for before, case in pairwise(cases):
        if _failed_on_teardown(case) and before.key and _failed_in_body(before):
            before.detailed().results += case.results
            if before.seconds is not None and case.seconds is not None:
                before.seconds += case.seconds
            case.key = ""
        else:
            kept.append(case)
    return kept


def _failed_on_teardown(case: Case) -> bool:
    message = case.results[0].message if case.results else ""
    return message.startswith(("failed on teardown", "test teardown failure"))


def _failed_in_body(case: Case) -> bool:
    return any(result.tag == "failure" for result in case.results)


def _meaning_of_childless(suite: list[Case], tests: list[list[Case]], childless: int) -> _Childless:
    """The suite's total leaves reruns out, but counts subtests, so only a total that is too low is proof."""
    declared = suite[0].suite.declared_tests
    if declared is None:
        return _Childless.UNSURE
    # A test that passed and then failed in teardown is counted as both.
    uncounted = len(suite) + sum(map(_failed_on_teardown, suite)) - declared
    everything_repeats = len(tests) > 1 and sum(map(len, tests)) == len(suite)
    went_on_after_a_result = any(case.results for cases in tests for case in cases[:-1])
    has_real_repeats = everything_repeats or went_on_after_a_result
    if uncounted >= childless or (uncounted > 0 and not has_real_repeats):
        return _Childless.RERUN
    return _Childless.PASS if uncounted == 0 and has_real_repeats else _Childless.UNSURE


def _mark_reruns(cases: list[Case], *, also_before_a_pass: bool) -> None:
    waiting: list[Case] = []
    for case in cases:
        if not case.results and case is not cases[-1]:
            waiting.append(case)
            continue
        if also_before_a_pass or outcome_of(case) is Outcome.FAILED:
            for retry, attempt in enumerate([*waiting, case]):
                attempt.detailed().retry = retry
            for attempt in waiting:
                _mark_failed(attempt, case)
        waiting = []


def _mark_failed(attempt: Case, last: Case) -> None:
    attempt.detailed().results = (unrecorded_failure(last),)
    if attempt.seconds is not None and attempt.seconds < _UNTIMED_SECONDS:
        attempt.seconds = None


def unrecorded_failure(last: Case) -> Result:
    """For an attempt before `last`. It most likely failed as `last` did, and says that this is assumed."""
    for known in failing_results(last):
        note = "[The report describes only the last attempt of this test. That failure is shown here.]"
        return Result(UNRECORDED, known.type, known.message, known.text, output=note)
    return Result(UNRECORDED, output="[The report shows that this attempt was retried, but not why.]")
