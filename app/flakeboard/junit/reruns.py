"""Finds the reports of an upload that repeat or retry another one, and puts retries after what they retry."""

from collections import defaultdict
from collections.abc import Sequence

from flakeboard.domain.reading import Outcome
from flakeboard.domain.report import Case, Report, Suite
from flakeboard.domain.runners import RUNNERS
from flakeboard.junit.values import moment_of

_Test = tuple[str, str]  # its key and its variant


def drop_copied_suites(reports: Sequence[Report]) -> None:
    """An aggregate, such as Ant's, repeats the suites of the files beside it. Each counts once."""
    owners: dict[int, Report] = {}
    for report in reports:
        copies = set()
        for suite, cases in _by_suite(report).items():
            if suite.timestamp:
                content = tuple((case.classname, case.name, case.seconds, case.outcome) for case in cases)
                fingerprint = hash((suite.path, suite.timestamp, suite.hostname, suite.file, content))
                if owners.setdefault(fingerprint, report) is not report:
                    copies.add(suite)
        _drop(report, copies)


def drop_converted_suites(reports: Sequence[Report]) -> None:
    """gotestsum can write one run as Go's own JSON and as XML. The XML is kept."""

    def content(cases: list[Case]) -> int:
        return hash(tuple(sorted((case.name, case.outcome) for case in cases)))

    if in_json := [report for report in reports if report.root_tag == "json"]:
        in_xml = (report for report in reports if report.root_tag != "json")
        converted = {content(cases) for report in in_xml for cases in _by_suite(report).values()}
        for report in in_json:
            _drop(
                report, {suite for suite, cases in _by_suite(report).items() if content(cases) in converted}
            )


def _drop(report: Report, suites: set[Suite]) -> None:
    if suites:
        report.cases = [case for case in report.cases if case.suite not in suites]


def _by_suite(report: Report) -> dict[Suite, list[Case]]:
    suites = defaultdict(list)
    for case in report.every_case():
        suites[case.suite].append(case)
    return suites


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
        if _is_rerun(report, last):
            reruns.append(report)
            _continue(report, last)
        else:
            last |= _last_cases(report)
    moved = dict.fromkeys([*reruns, *linked])
    return [*(report for report in reports if report not in moved), *moved]


def _in_order_of_time(reports: Sequence[Report]) -> list[Report]:
    """Without stamps to say otherwise, the smaller report is the later one."""
    stamps = [moment_of(report.first_case.suite.timestamp, zoneless_is_utc=True) for report in reports]
    times = [stamp.timestamp() for stamp in stamps if stamp] if all(stamps) else [0.0] * len(stamps)
    order = sorted(range(len(reports)), key=lambda n: (times[n], -len(reports[n].cases)))
    return [reports[n] for n in order]


def _last_cases(report: Report) -> dict[_Test, Case]:
    return {_test(case): case for case in report.cases if case.key}


def _test(case: Case) -> _Test:
    return case.key, case.suite.variant


def _is_rerun(report: Report, last: dict[_Test, Case]) -> bool:
    """Another platform's report holds the same tests as the first. A rerun leaves out those that passed."""
    ran = [case for case in report.cases if case.key and case.outcome is not Outcome.SKIPPED]
    if not ran or any(_test(case) not in last for case in ran):
        return False
    retried = {case for case in ran if last[_test(case)].failed}
    if report.runner.reruns_whole_suites:
        only_failures = {case.suite for case in retried} == {case.suite for case in ran}
    else:
        only_failures = len(retried) == len(ran)
    tests = set(map(_test, ran))
    earlier = {last[_test(case)].suite.report for case in retried} if only_failures else ()
    return any(
        case.outcome is Outcome.PASSED and _test(case) not in tests for each in earlier for case in each.cases
    )


def _continue(report: Report, last: dict[_Test, Case]) -> None:
    for case in report.cases:
        before = last.get(_test(case))
        if case.key and case.outcome is not Outcome.SKIPPED:
            if before and before.failed:
                case.retry_after(before)
            last[_test(case)] = case
