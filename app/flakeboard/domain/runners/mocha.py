"""Mocha, and Cypress, which reports through it."""

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit

_FAILURE_FORMAT = FailureFormat(
    assertions=(r"(?:Timed out retrying after <duration>: )?[Ee]xpected .* to ",),
    expected=(r"\Aexpected .* to [a-z ]+ (\S+)", r"^ *\+ expected - actual\n(?:.*\n){0,200}? *\+ *(.+)"),
)


class Mocha(Runner):
    name, title = "mocha", "Mocha"
    failure_format = _FAILURE_FORMAT
    root_name = "Mocha Tests"
    titled_suites = True
    routes_as_titles = True
    writes_in_order = True
    writes_utc = True
    collection_error_name = r'"(?:before|after) (?:each|all)" hook'
    programs = ("mocha", "cypress")
    setup = (
        "`--reporter xunit --reporter-option output=junit.xml`. For Cypress, `--reporter junit "
        "--reporter-options 'mochaFile=results/[hash].xml'`: without `[hash]`, each spec overwrites the last"
    )
    retry_advice = (
        "Mocha and Cypress write only the last attempt of a retried test, and no setting changes that. Set "
        "`retries` to 0, and upload each re-run of the job."
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit(report.first_suite.get("name") == "Root Suite")

    def exit_codes(self, failed: int) -> set[int]:
        return {1, min(failed, 255)}  # it exits with their number


RUNNER = Mocha()
