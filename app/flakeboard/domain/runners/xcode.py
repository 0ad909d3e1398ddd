"""XCTest, through xcpretty, xcbeautify or a converter of result bundles."""

from flakeboard.domain.report import Case, Report
from flakeboard.domain.runners.base import Match, Runner, by_habit


class Xcode(Runner):
    name, title = "xcode", "Xcode"
    setup = "`xcodebuild test ... | xcbeautify --report junit`"

    def match_habits(self, report: Report, first: Case) -> Match:
        name = report.root.get("name", "")
        return by_habit(name.endswith(".xctest") or name.startswith("xcresult") or name == "Selected tests")

    def prepare(self, report: Report) -> None:
        for case in report.cases:
            case.file = None  # it is where the test failed, so a pass has none

    def is_piece(self, case: Case) -> bool:
        """There is a case, with no time, for each failed assertion."""
        return case.seconds is None


RUNNER = Xcode()
