"""Vitest."""

from collections.abc import Mapping

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.domain.report import Report, TestCase
from flakeboard.domain.runners.base import Coverage, Match, Runner, is_named_after_script

_FAILURE_FORMAT = FailureFormat(
    elaborations=("❯ ",),
    noise=("❯ ",),
    frames=(r"^ *❯ (?:\S+ )?(?P<file>\S+):\d+:(?P<column>\d+)$",),
)


class Vitest(Runner):
    name, title = "vitest", "Vitest"
    failure_format = _FAILURE_FORMAT
    root_name = "vitest tests"
    runtime, runtime_sign = "node", b"vitest tests"
    programs = ("vitest",)
    settings, global_hooks = ("vitest.config.*", "vite.config.*"), ("globalSetup",)  # which may tear down too
    coverage = Coverage(
        settings,
        r"\bthresholds\b",
        r"--coverage(\.enabled)?(?![\w.-]|[= ]false)|\benabled\W*:(?!\s*false)",
    )
    usual_command = "npm test"
    setup = "`--reporter=junit --outputFile=junit.xml`"
    retry_advice = (
        "Vitest writes a test that passed on `retry` as a plain pass, and no setting changes that. Set "
        "`retry: 0`, and upload each re-run of the job."
    )

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return Match.HINT if "hostname" in report.first_suite and is_named_after_script(first) else Match.NONE

    def is_collection_error(self, case: TestCase) -> bool:
        return bool(case.failures) and case.classname in (case.name, "vitest unhandled errors")

    def blocker(
        self, parsed: ParsedReports, environ: Mapping[str, str], package: Mapping[str, object]
    ) -> str | None:
        attempts = zip(parsed.outcome, parsed.seconds, strict=True)
        if parsed.producers == (self.name,) and (Outcome.PASSED, 0) in attempts:
            return "Vitest wrote a test as passed in no time at all, as it does when a worker dies"
        return None


RUNNER = Vitest()
