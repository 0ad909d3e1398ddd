"""Node's own runner, `node --test`."""

import re

from flakeboard.domain.failures.formats import FailureFormat, parts_from
from flakeboard.domain.report import SUITE_ERROR, Report, TestCase
from flakeboard.domain.runners.base import (
    Coverage,
    Match,
    Runner,
)

_SCRIPT_PATH = re.compile(r"\S+\.[cm]?[jt]sx?")

_FAILURE_FORMAT = FailureFormat(
    split=parts_from(r"^  cause: \[?(?=\w*Error\b)"),
    empty_types=("testCodeFailure",),
    assertions=('Expected (?:values|"actual") to be ', "Missing expected (?:exception|rejection)"),
    expected=(r" !== (\S+)$",),
)


class Node(Runner):
    name, title = "node", "Node"
    failure_format = _FAILURE_FORMAT
    marks = (" duration_ms ",)
    runtime, runtime_sign = "node", b'"utf-8"?>\n<testsuites>\n\t<test'  # it names itself nowhere
    titled_suites = True
    # It fails the run, yet is only a comment if another test of the file has failed.
    error_comment = r"^ Error: (?s:.*)generated asynchronous activity after the test ended"
    tools = ("node",)
    coverage = Coverage((), r"--test-coverage-(lines|branches|functions)")
    usual_command = "npm test"
    setup = "`--test --test-reporter=junit --test-reporter-destination=junit.xml`"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return Match.HINT if all(case.classname == "test" for case in report.every_case()) else Match.NONE

    def stable_name(self, name: str) -> str:
        return name.replace("&quot;", '"')

    def is_collection_error(self, case: TestCase) -> bool:
        return bool(case.failures and (case.name == SUITE_ERROR or _SCRIPT_PATH.fullmatch(case.name)))


RUNNER = Node()
