"""Playwright Test."""

from flakeboard.domain.failures.formats import FailureFormat, parts_from
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit, is_named_after_script

# Its excerpt of the source goes unused: a retry is reported without one, and must have the same signature.
_FAILURE_FORMAT = FailureFormat(
    split=parts_from(r"(?<=\n\n) {4}(?=\w*Error: |Test timeout of )", heading=r".*:\d+:\d+ › "),
    empty_messages=(r"\S+\.[cm]?[jt]sx?:\d+:\d+ ",),
    noise=(r"\[\[ATTACHMENT|.* › .*─$|\S+:\d+:\d+ › |Retry #\d|Error Context: |attachment #\d",),
    elaborations=("Call [Ll]og:|Timeout: |Locator: ",),
    assertions=("Timed out <duration> waiting for expect", r"expect\.[\w.]+: "),
    vague=(r"\w+\.\w+: (?:Test t|T)imeout ",),
    details=(
        r"^ *(Locator: .+)",
        r"^ *(Error: element\(s\) not found)",
        r"exceeded\.\n *Call log:\n *- (waiting for .+)",
    ),
    expected=(r"^ *Locator: +(.+)",),
)


class Playwright(Runner):
    name, title = "playwright", "Playwright"
    failure_format = _FAILURE_FORMAT
    unique_names = True
    hostname_is_host = False  # it holds the project
    crash = "worker process exited unexpectedly"
    tools = ("playwright",)
    settings = ("playwright.config.*",)
    global_hooks = ("globalTeardown", "globalSetup")  # a set-up may return a teardown
    usual_command = "npx playwright test"
    setup = '`reporter: [["junit", { outputFile: "junit.xml" }]]`'
    retry_advice = (
        "Playwright writes a test that passed on retry as a plain pass unless its JUnit reporter has "
        "`includeRetries: true`, which needs version 1.59."
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        root = report.root
        return by_habit(
            root.get("id") == root.get("name") == "" or ("id" in root and is_named_after_script(first))
        )

    def prepare(self, report: Report) -> None:
        for case in report.cases:
            case.suite.variant = case.suite.hostname
            if case.detail and case.detail.expected_to_fail:
                case.detailed().status = "skipped"  # as pytest writes an expected failure


RUNNER = Playwright()
