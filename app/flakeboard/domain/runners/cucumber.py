"""Cucumber, and others that run scenarios."""

from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit


class Cucumber(Runner):
    name, title = "cucumber", "Cucumber"
    retries_as_cases = True
    parametrised = (
        r"(.+?) \(outline example : .*",
        r"(.+?) (?:- (?:.+ - )?(?:Example )?#|-- @)\d+\.\d+(?:[: ].*)?",  # its newer reporter, and behave
    )
    setup = "`--format junit:junit.xml`"
    retry_advice = (
        "Cucumber writes a scenario that passed on `--retry` as a plain pass. Leave that option out, and "
        "upload each re-run of the job."
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit(report.first_suite.get("name") in ("Cucumber", "cucumber-js"))


RUNNER = Cucumber()
