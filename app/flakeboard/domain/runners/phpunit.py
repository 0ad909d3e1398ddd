"""PHPUnit, and Pest, which is built on it."""

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.report import Report, Suite, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_FAILURE_FORMAT = FailureFormat(
    noise=(r"[\w\\]+::test\w+(?: with data set .*)?$",),
    assertions=("Failed asserting that ",),
    details=(r"^@@ @@\n(?:.*\n){0,200}?(-.+)",),
    expected=(
        r"^Failed asserting that .* (?:to|than|expected|size) (\S+)\.$",
        r"^@@ @@\n(?:.*\n){0,200}?- *(.+)",
    ),
    frames=(r"^(?P<file>\S+\.php):\d+$",),
)


class PhpUnit(Runner):
    name, title = "phpunit", "PHPUnit"
    failure_format = _FAILURE_FORMAT
    writes_in_order = True
    harmless_failure = "RiskyTest(?:Error)?$"
    parametrised = (r"(.+?) with data set [#\"].*",)
    programs = ("phpunit", "pest")
    setup = "`--log-junit junit.xml`"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit("assertions" in report.first_suite and (first.file or "").endswith((".php", ".phpt")))

    def suite_path(self, suite: Suite) -> tuple[str, ...]:
        return ()  # its outer suites say how it was invoked, and class names are unique without them

    def suite_name(self, suite: Suite) -> str:
        return suite.path[-1].partition("::")[0] if suite.path else ""

    def exit_codes(self, failed: int) -> set[int]:
        return {1, 2}  # 2 when a test throws


RUNNER = PhpUnit()
