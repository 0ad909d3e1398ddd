"""Maven's Surefire and Failsafe."""

import re
from collections.abc import Sequence

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, by_habit, task_after_tests
from flakeboard.domain.runners.testng import RunsTestNG

_LATER_PHASES = ("package", "integration-test", "verify", "install", "deploy")
_OPTIONS_WITH_VALUE = (
    *("-f", "--file", "-pl", "--projects", "-rf", "--resume-from", "-P", "--activate-profiles", "-D"),
    *("-s", "--settings", "-gs", "--global-settings", "-t", "--toolchains", "-l", "--log-file", "--color"),
)
_SKIPS_TESTS = re.compile(r"-D(skipTests|maven\.test\.skip(\.exec)?)(=true)?")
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
    collection_error_name = "^$"
    parametrised = (r"([\w.$<>]+)\(.*\)",)  # JUnit 5, and .NET too
    crash = "forked VM terminated"
    tools = ("mvn", "mvnw")
    usual_command = "mvn test"
    setup = "`target/surefire-reports/` holds them"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit(any("surefire" in value for value in report.root.values()))

    def skipped_work(self, command: Sequence[str]) -> str | None:
        phase = next((word for word in command if word in _LATER_PHASES), None)
        phase = phase or task_after_tests(command, _OPTIONS_WITH_VALUE)
        if phase is None or any(map(_SKIPS_TESTS.fullmatch, command)):
            return None
        return (
            f"a failed test keeps Maven from finishing `{phase}`. "
            "Pass -Dmaven.test.failure.ignore, and the gate will decide"
        )


RUNNER = Surefire()
