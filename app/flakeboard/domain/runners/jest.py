"""Jest, through jest-junit."""

from collections.abc import Mapping

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.parsed_reports import ParsedReports
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Coverage, Match, Runner, by_habit

# Without it, jest-junit says nothing of a test file that does not compile or load.
SUITE_ERRORS = "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS"

_HEADER = ["name", "errors", "failures", "skipped", "timestamp", "time", "tests"]
_LOAD_FAILURE = "Test suite failed to run"

_JEST_DIFF = r"^ *- Expected(?: +- \d+)?\n *\+ Received(?: +\+ \d+)?\n(?:.*\n){0,200}? *"

_FAILURE_FORMAT = FailureFormat(
    noise=("● Test suite failed", "Message:$"),
    assertions=(r"expect(?:\.\w+)?\(",),
    details=(r"^ *(Expected(?: [a-z]+)?: .+)", r"^ *(Received(?: [a-z]+)?: .+)", rf"{_JEST_DIFF}(- .+)"),
    expected=(r"^ *Expected(?: [a-z]+)?: +([^( ].*?)(?: (?:Actual|But was):.*)?$", rf"{_JEST_DIFF}- +(.+)"),
)


class Jest(Runner):
    name, title = "jest", "Jest"
    failure_format = _FAILURE_FORMAT
    root_name = "jest tests"
    runtime, runtime_sign = "node", b"jest tests"
    titled_suites = True
    reruns_whole_suites = True
    routes_as_titles = True
    writes_utc = True
    namesake_advice = "Give them different titles, and set JEST_JUNIT_ADD_FILE_ATTRIBUTE=true."
    collection_error_name = f"^{_LOAD_FAILURE}|Test execution failure: could be caused by test hooks"
    collection_error_class = f"^{_LOAD_FAILURE}"
    crash = "[Jj]est worker (?:encountered|process)"
    programs, tools = ("jest",), ("react-scripts",)
    report_variables = ((SUITE_ERRORS, "true"),)
    settings, global_hooks = ("jest.config.*",), ("globalTeardown",)
    coverage = Coverage(
        settings,
        r"coverage-?[Tt]hreshold",
        r"--(collect-?)?[Cc]overage(?![\w-]|[= ]false)|collectCoverage\W*:(?!\s*false)",
    )
    usual_command = "npm test"
    setup = (
        "`--reporters=default --reporters=jest-junit`, with `JEST_JUNIT_ADD_FILE_ATTRIBUTE=true` and "
        f"`{SUITE_ERRORS}=true`"
    )
    retry_advice = (
        "jest-junit writes only the last attempt of a test retried with `jest.retryTimes`. To reveal the "
        "others, add a `junitTestCaseProperties.js` that returns `{ invocations: testCase.invocations }`."
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit(list(report.first_suite) == _HEADER)

    def is_piece(self, case: TestCase) -> bool:
        """A file that does not load is written twice, as an error and as a failure."""
        return case.classname.startswith(_LOAD_FAILURE) or case.name.startswith(_LOAD_FAILURE)

    def blocker(
        self, parsed: ParsedReports, environ: Mapping[str, str], package: Mapping[str, object]
    ) -> str | None:
        options = package.get("jest-junit")
        configured = options.get("reportTestSuiteErrors") if isinstance(options, dict) else None
        if environ.get(SUITE_ERRORS, configured) == "true":
            return None
        return (
            "Jest's report leaves out a test file that fails to load. "
            f"Set {SUITE_ERRORS}=true for the tests and for this step"
        )


RUNNER = Jest()
