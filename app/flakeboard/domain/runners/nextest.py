"""cargo-nextest."""

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_FAILURE_FORMAT = FailureFormat(
    empty_messages=(r"thread '.*panicked at \S+\Z",),
    empty_types=("test failure with .*",),
    noise=(r"thread '.*panicked at \S+$|note: run with",),
    elaborations=("stack backtrace:",),
    assertions=("assertion `left ",),
    vague=(r"called `Option::unwrap\(\)`",),
    expected=(r"^ +right: (.+)",),
    frames=(r"^thread '.*panicked at (?P<file>\S+):\d+:(?P<column>\d+)",),
)


class Nextest(Runner):
    name = title = "nextest"
    failure_format = _FAILURE_FORMAT
    root_name = "nextest-run"
    unique_names = True
    run_suffix = r"@stress-\d+$"
    harmless_failure = "^flaky failure$"  # when it is told to fail a pass on retry
    parametrised = (r"(.+)::case_\d+\w*",)  # rstest
    crash = "^test abort|process aborted with signal"
    programs = ("nextest",)
    usual_command = "cargo nextest run"
    setup = (
        '`path = "junit.xml"` under `[profile.ci.junit]` in its configuration, and `--profile ci`. '
        "The report lands in `target/nextest/ci/`"
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit("uuid" in report.root)

    def exit_codes(self, failed: int) -> set[int]:
        return {100}


RUNNER = Nextest()
