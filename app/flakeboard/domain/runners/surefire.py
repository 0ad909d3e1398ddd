"""Maven's Surefire and Failsafe."""

from flakeboard.domain.failure_format import FailureFormat
from flakeboard.domain.report import Case, Report
from flakeboard.domain.runners.base import Match, by_habit
from flakeboard.domain.runners.testng import RunsTestNG

_FAILURE_FORMAT = FailureFormat(
    assertions=(
        r"(?i:expect(?:ed|ing))(?::| \[| actual| value to| \S+ to be thrown)",
        "Condition not satisfied",
    ),
    details=(r"^(Caused by: .+)$(?![\s\S]*?^Caused by: )",),
    expected=(r"(?i:expected):? ?[<\[](.{1,200}?)[>\]](?: but |\. Actual)", r"^expected: (.+)"),
)


class Surefire(RunsTestNG):
    name, title = "surefire", "Maven"
    failure_format = _FAILURE_FORMAT
    runtime, runtime_sign = "java", b"surefire"
    stand_in_name = "^$"
    parametrised = (r"([\w.$<>]+)\(.*\)",)  # JUnit 5, and .NET too
    crash = "forked VM terminated"
    tools = ("mvn", "mvnw")
    setup = "`target/surefire-reports/` holds them"

    def match_habits(self, report: Report, first: Case) -> Match:
        return by_habit(any("surefire" in value for value in report.root.values()))


RUNNER = Surefire()
