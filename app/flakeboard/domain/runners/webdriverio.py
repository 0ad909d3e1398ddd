"""WebdriverIO, which starts every classname with the browser, its version and its platform."""

import re
from dataclasses import replace

from flakeboard.domain.names import TestName
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_BROWSER = re.compile(
    r"(?:CucumberJUnitReport-)?([a-z][a-z-]*)\.\d+(?:_\d+)+\.(?:((?:linux|windows|mac|android|ios)[a-z]*)[\d_]*\.)?"
)


class WebdriverIO(Runner):
    name, title = "webdriverio", "WebdriverIO"
    renames_stored_tests = True
    programs = ("wdio",)
    setup = '`reporters: [["junit", { outputDir: "results" }]]`, with @wdio/junit-reporter'

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit(bool(_BROWSER.match(first.classname)))

    def prepare(self, report: Report) -> None:
        report.expand_batches()
        for case in report.cases:
            if browser := _BROWSER.match(case.classname):
                case.suite.variant = " ".join(filter(None, browser.groups()))
                case.classname = case.classname[browser.end() :]

    def names_now(self, stored: TestName) -> TestName | None:
        browser = _BROWSER.match(stored.classname)
        return replace(stored, classname=stored.classname[browser.end() :]) if browser else None


RUNNER = WebdriverIO()
