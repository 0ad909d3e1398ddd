"""Finds the reports of an upload that retry another one, and puts them after it."""

import re
from collections.abc import Sequence

from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners import RUNNERS
from flakeboard.junit.values import moment_of

_Test = tuple[str, str]  # its key and its variant
_RERUN_WORDS = re.compile(r"(?i)re-?run|retr[yi]|again|fail(?!safe)")


def attempt_files(reports: Sequence[Report]) -> list[list[Report]]:
    """Lists of reports that a tool wrote for its attempts at the same tests, the first attempt first."""
    return [files for runner in RUNNERS for files in runner.attempt_files(reports)]


def link_retries(reports: Sequence[Report], known: Sequence[list[Report]]) -> list[Report]:
    """Marks the cases that retry a failure in another report. Returns the reports with such retries last.

    `known` is from `attempt_files`. Among the others, a retry is a report of earlier failures alone.
    """
    for first, *others in known:
        last = _last_cases(first)
        for report in others:
            _continue(report, last)
    linked = [report for files in known for report in files]
    unlinked = {report for report in reports if report.cases}.difference(linked)
    last, reruns = {}, []
    for report in _in_order_of_time([report for report in reports if report in unlinked]):
        if earlier := _retried_report(report, last):
            if not _RERUN_WORDS.search(report.name):
                report.warnings.append(
                    f"{report.name} holds only tests that failed in {earlier.name}, so it is read as their "
                    "retry. If it is one, put `rerun` in its name; if not, upload it separately."
                )
            reruns.append(report)
            _continue(report, last)
        else:
            last |= _last_cases(report)
    moved = dict.fromkeys([*reruns, *linked])
    return [*(report for report in reports if report not in moved), *moved]


def _in_order_of_time(reports: Sequence[Report]) -> list[Report]:
    """Orders by time stamp. Without stamps, the smaller report is taken to be the rerun."""
    is_stamped = all(map(_time_of, reports))
    return sorted(reports, key=lambda report: (_time_of(report) if is_stamped else 0, -len(report.cases)))


def _last_cases(report: Report) -> dict[_Test, TestCase]:
    return {_test(case): case for case in report.cases if case.key}


def _test(case: TestCase) -> _Test:
    return case.key, case.suite.variant


def _retried_report(report: Report, last: dict[_Test, TestCase]) -> Report | None:
    """Another platform's report holds the same tests as the first. A rerun leaves out those that passed."""
    ran = [case for case in report.cases if case.key and case.outcome is not Outcome.SKIPPED]
    if not ran or any(_test(case) not in last for case in ran):
        return None
    retried = [case for case in ran if last[_test(case)].failed]
    if report.runner.reruns_whole_suites:
        only_failures = {case.suite for case in retried} == {case.suite for case in ran}
    else:
        only_failures = len(retried) == len(ran)
    tests = set(map(_test, ran))
    for earlier in dict.fromkeys(last[_test(case)].suite.report for case in retried if only_failures):
        has_more = any(case.outcome is Outcome.PASSED and _test(case) not in tests for case in earlier.cases)
        if has_more and _follows(report, earlier):
            return earlier
    return None


def _follows(report: Report, earlier: Report) -> bool:
    """By its name, or else by its stamp. One file name in two folders is two packages with a test alike."""
    if len(_RERUN_WORDS.findall(report.name)) > len(_RERUN_WORDS.findall(earlier.name)):
        return True
    then, now = _time_of(earlier), _time_of(report)
    is_sibling = report.name != earlier.name and _file_name(report) == _file_name(earlier)
    return bool(then and now and then <= now) and not is_sibling


def _file_name(report: Report) -> str:
    return report.name.replace("\\", "/").rpartition("/")[2]


def _time_of(report: Report) -> float:
    """0 if it is unknown."""
    moment = moment_of(report.first_case.suite.stamp, zoneless_is_utc=True)
    return moment.timestamp() if moment else 0


def _continue(report: Report, last: dict[_Test, TestCase]) -> None:
    for case in report.cases:
        before = last.get(_test(case))
        if case.key and case.outcome is not Outcome.SKIPPED:
            if before and before.failed:
                case.retry_after(before)
            last[_test(case)] = case
