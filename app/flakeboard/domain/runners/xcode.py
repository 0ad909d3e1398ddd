"""XCTest, through xcpretty, xcbeautify or a converter of result bundles."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.report import Report, Suite, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_FAILURE_FORMAT = FailureFormat(
    assertions=(r"XCTAssert\w* failed",),
    expected=(r"\AXCTAssert.* (?:to|than) \((.+)\)",),
    frames=(r"^(?P<file>\S+\.(?:swift|mm?)):\d+$",),
)


class Xcode(Runner):
    name, title = "xcode", "Xcode"
    failure_format = _FAILURE_FORMAT
    retries_as_cases = True
    setup = "pipe `xcodebuild test` into `xcbeautify --report junit`"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        name = report.root.get("name", "")
        return by_habit(
            name.endswith(".xctest") or name.startswith("xcresult") or name in ("Selected tests", "All tests")
        )

    def prepare(self, report: Report) -> None:
        for case in report.cases:
            case.file = None  # it is where the test failed, so a pass has none
        times: dict[Suite, Counter[str]] = defaultdict(Counter)
        for case in report.every_case():
            times[case.suite][case.name] += 1
        for suite, counts in times.items():
            suite.is_repeated = len(counts) > 1 and len(set(counts.values())) == 1

    def is_one_test(self, cases: Sequence[TestCase]) -> bool:
        """After `-retry-tests-on-failure`, or `-test-iterations`, which repeats every test alike.

        A UI test that runs once for each configuration also repeats its name, and those are different tests.
        """
        return all(case.failed for case in cases[:-1]) or cases[0].suite.is_repeated

    def is_piece(self, case: TestCase) -> bool:
        """There is a case, with no time, for each failed assertion."""
        return case.seconds is None


RUNNER = Xcode()
