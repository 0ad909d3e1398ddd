"""RSpec, through rspec_junit_formatter."""

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_FAILURE_FORMAT = FailureFormat(frames=(r"^ *Failure/Error: +(?P<source>.+)",))


class RSpec(Runner):
    name, title = "rspec", "RSpec"
    failure_format = _FAILURE_FORMAT
    writes_in_order = True
    programs = ("rspec",)
    setup = "`--format RspecJunitFormatter --out junit.xml`"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        # parallel_tests appends the number of the process.
        return by_habit(report.first_suite.get("name", "").rstrip("0123456789") == "rspec")


RUNNER = RSpec()
