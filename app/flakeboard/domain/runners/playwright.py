"""Playwright Test."""

from flakeboard.domain.report import Case, Report
from flakeboard.domain.runners.base import Match, Runner, by_habit, is_named_after_script


class Playwright(Runner):
    name, title = "playwright", "Playwright"
    unique_names = True
    hostname_is_host = False  # it holds the project
    crash = "worker process exited unexpectedly"
    tools = ("playwright",)
    settings = ("playwright.config.*",)
    global_hooks = ("globalTeardown", "globalSetup")  # a set-up may return a teardown
    setup = '`reporter: [["junit", { outputFile: "junit.xml" }]]`'
    retry_advice = (
        "Playwright writes a test that passed on retry as a plain pass unless its JUnit reporter has "
        "`includeRetries: true`, which needs version 1.59."
    )

    def match_habits(self, report: Report, first: Case) -> Match:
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
