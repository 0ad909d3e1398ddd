"""Gradle."""

from collections.abc import Sequence

from flakeboard.domain.report import Case, Report
from flakeboard.domain.runners.base import Cache, Match, Runner

_HEADER = ["name", "tests", "skipped", "failures", "errors", "timestamp", "hostname", "time"]


class Gradle(Runner):
    name, title = "gradle", "Gradle"
    stand_in_name = "^(?:initializationError|classMethod|executionError)$"
    parametrised = (r"(.+?) \[[^\[]*#\d+\]",)  # Spock
    tools = ("gradle", "gradlew")
    cache = Cache("--rerun-tasks")
    setup = "`build/test-results/` holds them"

    def match_habits(self, report: Report, first: Case) -> Match:
        return Match.HINT if list(report.root) == _HEADER else Match.NONE

    def skipped_work(self, command: Sequence[str]) -> str | None:
        task = next((word for word in command if word.rpartition(":")[2] in ("check", "build")), None)
        if task is None or "-x test" in " ".join(command):
            return None
        return (
            f"a failed test keeps Gradle from finishing `{task}`. "
            "Set `ignoreFailures = true` on the test task, and the gate will decide"
        )

    def without_cache(self, command: Sequence[str]) -> Sequence[str]:
        return [command[0], "--rerun-tasks", *command[1:]]


RUNNER = Gradle()
