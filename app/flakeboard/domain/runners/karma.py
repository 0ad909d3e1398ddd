"""Karma, which names its suite and every class after the browser, version and all."""

import re
from dataclasses import replace

from flakeboard.domain.names import TestName
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_BROWSER = re.compile(r"[A-Za-z][A-Za-z /-]* \d[\d.]* \([^()]*\)")  # `Firefox 133.0 (Mac OS 10.15)`
_VERSION = re.compile(r" \d[\d.]*(?=[ )])")


class Karma(Runner):
    name, title = "karma", "Karma"
    marks = ("browser.fullName",)
    renames_stored_tests = True
    programs, tools = ("karma",), ("ng",)
    setup = "`--reporters junit`, with karma-junit-reporter"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        browser = "".join(first.suite.path[-1:])
        return by_habit(bool(_BROWSER.fullmatch(browser)) and first.classname.startswith(_prefix(browser)))

    def prepare(self, report: Report) -> None:
        report.expand_batches()
        browsers = {case.suite: "".join(case.suite.path[-1:]) for case in report.cases}
        for case in report.cases:
            case.classname = case.classname.removeprefix(_prefix(browsers[case.suite]))
        for suite, browser in browsers.items():
            if _BROWSER.fullmatch(browser):
                suite.path, suite.variant = (), _VERSION.sub("", browser)

    def names_now(self, stored: TestName) -> TestName | None:
        if not _BROWSER.fullmatch(stored.suite):
            return None
        return replace(stored, suite="", classname=stored.classname.removeprefix(_prefix(stored.suite)))


RUNNER = Karma()


def _prefix(browser: str) -> str:
    return re.sub(r"[ .]", "_", browser) + "."
