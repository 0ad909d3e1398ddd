"""CTest."""

from dataclasses import replace

from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_NO_EXECUTABLE = "Unable to find executable"


class CTest(Runner):
    name, title = "ctest", "CTest"
    crash = f"^(?:SEGFAULT|ILLEGAL|NUMERICAL|Subprocess aborted|Subprocess killed|{_NO_EXECUTABLE})"
    programs = ("ctest",)
    setup = "`--output-junit junit.xml`"
    retry_advice = (
        "CTest writes only the last attempt under `--repeat`. Retry with `ctest --rerun-failed` and a second "
        "`--output-junit` file instead, and upload both together."
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit(
            report.root_tag == "testsuite" and "disabled" in report.root and first.classname == first.name
        )

    def prepare(self, report: Report) -> None:
        """A missing executable fails the run, yet is written as a skip."""
        for case in report.cases:
            if case.results and case.results[0].message.startswith(_NO_EXECUTABLE):
                case.detailed().results = (replace(case.results[0], tag="error"),)

    def exit_codes(self, failed: int) -> set[int]:
        return {8}


RUNNER = CTest()
