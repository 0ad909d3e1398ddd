"""Flank and Firebase Test Lab, which mark a pass on retry with `flaky="true"`."""

from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Match, Runner, by_habit


class Flank(Runner):
    name, title = "flank", "Flank"
    retries_as_cases = True

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return by_habit("flakes" in report.first_suite)

    def prepare_upload(self, reports: Sequence[Report]) -> None:
        """The earlier attempts are written as plain failures, or left out.

        Where a runner never writes a retry that way, the mark is only a label and the failure stands.
        """
        for case in (case for report in reports for case in report.flaky_cases):
            detail = case.detailed()
            if (
                detail.retries
                or case.outcome is Outcome.SKIPPED
                or (case.failed and not case.runner.retries_as_cases)
            ):
                continue
            detail.retries = tuple(replace(result, tag="flakyFailure") for result in detail.results)
            detail.results, detail.invocations = (), max(detail.invocations, 2)


RUNNER = Flank()
