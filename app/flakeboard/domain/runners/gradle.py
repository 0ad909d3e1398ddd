"""Gradle. Its retry plugin writes each retry as one more case, after all the first attempts."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile

from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Cache, Match, task_after_tests
from flakeboard.domain.runners.testng import RunsTestNG

_SET_UP = ("initializationError", "classMethod")
# The same name is given to one parameterised or dynamic test that cannot start, while the others run.
_ONE_METHOD = re.compile(r"junit\.jupiter\.params|ParameterizedTest|TestTemplate|TestFactory")
_HEADER = ["name", "tests", "skipped", "failures", "errors", "timestamp", "hostname", "time"]
_OPTIONS_WITH_VALUE = (
    *("--tests", "-x", "--exclude-task", "-p", "--project-dir", "-b", "--build-file", "-I", "--init-script"),
    *("-g", "--gradle-user-home", "--project-cache-dir", "--console", "--warning-mode", "-D", "-P"),
)


class Gradle(RunsTestNG):
    name, title = "gradle", "Gradle"
    collection_error_name = "^(?:initializationError|classMethod|executionError)$"
    parametrised = (r"(.+?) \[[^\[]*#\d+\]",)  # Spock
    tools = ("gradle", "gradlew")
    cache = Cache(
        "--rerun-tasks", output_sign=r":(?:test|(?!clean|\w*[cC]ompile)\w*Test) (?:UP-TO-DATE|FROM-CACHE)"
    )
    setup = "`build/test-results/` holds them"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return Match.HINT if list(report.root) == _HEADER else Match.NONE

    def skipped_work(self, command: Sequence[str]) -> str | None:
        task = next((word for word in command if word.rpartition(":")[2] in ("check", "build")), None)
        task = task or task_after_tests(command, _OPTIONS_WITH_VALUE)
        if task is None or ("-x", "test") in pairwise(command):
            return None
        return (
            f"a failed test keeps Gradle from finishing `{task}`. "
            "Set `ignoreFailures = true` on the test task, and the gate will decide"
        )

    def prepare(self, report: Report) -> None:
        """If a class's tests follow its failed set-up, that was retried and passed."""
        failures = list(takewhile(_is_failed_set_up, report.cases))
        later = report.cases[len(failures) :]
        if not failures or any(case.name in _SET_UP for case in later):
            return
        if any(
            case.outcome is not Outcome.SKIPPED and case.classname == failures[0].classname for case in later
        ):
            last = failures[-1]
            report.cases.insert(
                len(failures), TestCase(last.suite, last.classname, last.name, last.file, None)
            )

    def is_one_test(self, cases: Sequence[TestCase]) -> bool:
        is_retried = all(case.failed for case in cases[:-1]) and self.is_method(cases[0].name)
        return is_retried or super().is_one_test(cases)

    def blocker(
        self, parsed: ParsedReports, environ: Mapping[str, str], package: Mapping[str, object]
    ) -> str | None:
        attempts = zip(parsed.test, parsed.outcome, parsed.seconds, strict=True)
        untimed_passes = (
            test for test, outcome, seconds in attempts if (outcome, seconds) == (Outcome.PASSED, None)
        )
        if any(parsed.tests.names[test] in _SET_UP for test in untimed_passes):
            return "a class's set-up failed, and the report does not say for sure that a retry passed"
        return None

    def without_cache(self, command: Sequence[str]) -> Sequence[str]:
        return [command[0], "--rerun-tasks", *command[1:]]


RUNNER = Gradle()


def _is_failed_set_up(case: TestCase) -> bool:
    return (
        case.name in _SET_UP and case.failed and not any(_ONE_METHOD.search(one.text) for one in case.results)
    )
