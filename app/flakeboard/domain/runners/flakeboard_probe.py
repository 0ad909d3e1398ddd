"""The report that our own pytest plugin writes. It numbers its retries itself."""

from flakeboard.domain.report import Report
from flakeboard.domain.runners.base import Match
from flakeboard.domain.runners.pytest import PytestNames


class Probe(PytestNames):
    name = "flakeboard"
    crash = "ended abruptly while this test"

    def match(self, report: Report) -> Match:
        return Match.MARK if "flakeboard" in report.first_suite else Match.NONE


RUNNER = Probe()
