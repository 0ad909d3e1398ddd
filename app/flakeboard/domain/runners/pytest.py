"""pytest. A case that comes again is a teardown error, a rerun that looks like a pass, or a real repeat."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from flakeboard.domain.failures.formats import CHAINED, ErrorSection, FailureFormat
from flakeboard.domain.names import without_xdist_group
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit
from flakeboard.domain.wording import label

_HEADER = ["name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname"]
_MODULE = re.compile(r"(?:^|\.)(?:test_\w*|\w+_test|tests)(?:\.|$)")
_COLLECTION_ERROR_MESSAGES = ("collection failure", "collection skipped", "internal error")
_TEMPORARY_FOLDER = re.compile(r"pytest-of-[^/\\]+[/\\]+pytest-\d+(?:[/\\]+popen-gw\d+)?")
_REPEAT_SUFFIX = re.compile(r"(?:(\[)|-)(\d{1,9})-(\d{1,9})\]$")
# The `flaky` plugin writes about zero for a failed attempt, however long it took.
_UNTIMED_SECONDS = 0.0015

_ERROR_LINES = re.compile(r"(?:^E(?: {3}.*)?$\n?)+", re.MULTILINE)
_RAISED_AT = re.compile(r"(?:(?!>|E ).*\n)*?\S+:\d+: \w+$", re.MULTILINE)


def _pytest_parts(text: str) -> list[ErrorSection]:
    """The call, its subtests and its teardown may each have failed. An exception's cause is no part."""
    parts: list[ErrorSection] = []
    start = 0
    for lines in _ERROR_LINES.finditer(text):
        if CHAINED.search(text, start, lines.start()):
            del parts[-1:]
        end = (_RAISED_AT.match(text, lines.end()) or lines).end()
        said = "\n".join(line[4:] for line in lines[0].splitlines())
        parts.append(ErrorSection(said, text[start:end], innermost_last=True))
        start = end
    return parts


_FAILURE_FORMAT = FailureFormat(
    split=_pytest_parts,
    empty_messages=(r"(?:test setup|collection) failure\Z", "self = <"),
    wrapped_messages=(r'(?s:failed on (?:setup|teardown) with "(.*?)"?\Z)',),
    elaborations=(
        r"\+ +(?:where|and) |Full diff:|Use -v|Omitting \d|Differing items|Extra items|At index \d",
        "(?:Left|Right) contains |In subtest |comparison failed",
    ),
    assertions=("assert ", "Failed: DID NOT (?:RAISE|WARN)"),
    # Collections, bytes and what pytest has cut short.
    unsteady=(r"assert .*(?:\.\.\.|\bb['\"]|[\[{]['\"].*, ['\"])",),
    expected=(r"\Aassert .* [=!<>]=? (\S+)$",),
    frames=(
        r"^> +(?:def .*?: )?(?P<source>.+)(?:\n(?:(?!>).*\n)*?(?P<file>\S+):\d+: ?\w*$)?",
        r"^(?P<file>\S.*):\d+: in \S+\n +(?:def .*?: )?(?P<source>.+)",
    ),
)


class PytestNames(Runner):
    """What pytest's own report and the probe's have in common."""

    unique_names = True
    file_in_key = False  # the classname holds it, and only some formats write it
    writes_in_order = True

    def stable_name(self, name: str) -> str:
        return _TEMPORARY_FOLDER.sub("pytest-of", without_xdist_group(name))

    def is_collection_error(self, case: TestCase) -> bool:
        return case.results[0].message in _COLLECTION_ERROR_MESSAGES


class Pytest(PytestNames):
    name = title = "pytest"
    failure_format = _FAILURE_FORMAT
    root_name = "pytest tests"
    runtime, runtime_sign = "python", b'name="pytest'
    parametrised = (r"([\w.$]+)(?:\(.*\)|\{.*\})?\[.*",)  # JUnit's too
    crash = "crashed while running"  # under xdist
    programs = ("pytest", "py.test", "pytest-3", "-mpytest")
    setup = "`--junitxml=junit.xml`"
    retry_advice = (
        "pytest's report hides retries made by pytest-retry or by pytest-rerunfailures before 16.6.1, and "
        "never says why a retried attempt failed. `flakeboard run -- pytest` records every attempt."
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        if first.suite.path[-1:] == ("pytest",):
            return Match.HABIT
        return by_habit(
            list(report.first_suite) == _HEADER and bool(_MODULE.search(first.classname or first.name))
        )

    def mark_retries(self, suite: Sequence[TestCase], repeated: Sequence[list[TestCase]]) -> None:
        _find_reruns(suite, repeated)


RUNNER = Pytest()


def without_repeat_suffix(name: str) -> str:
    """pytest-repeat makes `test[2-3]` of `test`, and `test[x-2-3]` of `test[x]`."""
    suffix = _REPEAT_SUFFIX.search(name)
    if suffix is None or not 1 <= int(suffix[2]) <= int(suffix[3]):
        return name
    return name[: suffix.start()] + ("" if suffix[1] else "]")


class _Childless(Enum):
    """What a case with no result is, when another of the same test follows it."""

    RERUN = auto()
    PASS = auto()
    UNSURE = auto()


def _find_reruns(cases_of_suite: Sequence[TestCase], repeated: Sequence[list[TestCase]]) -> None:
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


def _join_teardown_errors(cases: list[TestCase]) -> list[TestCase]:
    """A failure followed by an error in teardown is one attempt, written as two cases."""
    kept = cases[:1]
    for before, case in pairwise(cases):
        if _failed_on_teardown(case) and before.key and _failed_in_body(before):
            before.absorb(case)
        else:
            kept.append(case)
    return kept


def _failed_on_teardown(case: TestCase) -> bool:
    message = case.results[0].message if case.results else ""
    return message.startswith(("failed on teardown", "test teardown failure"))


def _failed_in_body(case: TestCase) -> bool:
    return any(result.tag == "failure" for result in case.results)


def _meaning_of_childless(suite: list[TestCase], tests: list[list[TestCase]], childless: int) -> _Childless:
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


def _mark_reruns(cases: list[TestCase], *, also_before_a_pass: bool) -> None:
    waiting: list[TestCase] = []
    for case in cases:
        if not case.results and case is not cases[-1]:
            waiting.append(case)
            continue
        if also_before_a_pass or case.failed:
            for retry, attempt in enumerate([*waiting, case]):
                attempt.detailed().retry = retry
            for attempt in waiting:
                _mark_failed(attempt, case)
        waiting = []


def _mark_failed(attempt: TestCase, last: TestCase) -> None:
    attempt.detailed().results = (last.unrecorded_failure(),)
    if attempt.seconds is not None and attempt.seconds < _UNTIMED_SECONDS:
        attempt.seconds = None
