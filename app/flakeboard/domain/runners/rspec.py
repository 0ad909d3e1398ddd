"""RSpec, through rspec_junit_formatter."""

from flakeboard.domain.report import Case, Report
from flakeboard.domain.runners.base import Match, Runner, by_habit


class RSpec(Runner):
    name, title = "rspec", "RSpec"
    writes_in_order = True
    programs = ("rspec",)
    setup = "`--format RspecJunitFormatter --out junit.xml`"

    def match_habits(self, report: Report, first: Case) -> Match:
        # parallel_tests appends the number of the process.
        return by_habit(report.first_suite.get("name", "").rstrip("0123456789") == "rspec")


RUNNER = RSpec()
