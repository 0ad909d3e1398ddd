"""Bazel, which keeps the reports of the runners that it starts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.report import SUITE_ERROR, Report, TestCase
from flakeboard.domain.runners.base import Cache, Runner

# Failed attempts lie beside the last, which is test.xml. A name ends with its archive's, if it came in one.
_FILE = re.compile(
    r"(.*?)(?:test_attempts[/\\])?(?<![^/\\])(?:attempt_(\d{1,9})|test)\.xml( in .*)?", re.DOTALL
)


class Bazel(Runner):
    name, title = "bazel", "Bazel"
    report_path = r"testlogs[/\\]|test_attempts[/\\]"
    tools = ("bazel", "bazelisk")
    cache = Cache("--nocache_test_results", output_sign=r"\(cached\) PASSED")
    setup = "`bazel-testlogs/` holds them"

    def attempt_files(self, reports: Sequence[Report]) -> list[list[Report]]:
        targets = defaultdict(list)
        for report in reports:
            if path := _FILE.fullmatch(report.name):
                targets[path[1], path[3]].append((float(path[2] or "inf"), report))
        found = [
            [report for _, report in sorted(files, key=lambda file: file[0])] for files in targets.values()
        ]
        return [_completed(files) for files in found if len(files) > 1]

    def exit_codes(self, failed: int) -> set[int]:
        return {3}

    def without_cache(self, command: Sequence[str]) -> Sequence[str]:
        verb = next((n for n, word in enumerate(command, start=1) if word in ("test", "coverage")), None)
        return command if verb is None else [*command[:verb], "--nocache_test_results", *command[verb:]]


RUNNER = Bazel()


def _completed(files: list[Report]) -> list[Report]:
    """For an attempt that crashed or timed out, Bazel writes one case for the whole target, with no stamp."""
    *earlier, last = files
    stamp = last.first_case.suite.timestamp
    for report in earlier:
        case = report.first_case
        case.suite.timestamp = case.suite.timestamp or stamp  # so that they count as cached together
        if len(report.cases) == 1 and case.suite.path == (case.name,) and case.name != last.first_case.name:
            case.name = SUITE_ERROR
            if last.cases and last.cases[-1].name != SUITE_ERROR:
                last.cases.append(
                    TestCase(replace(case.suite, report=last), case.classname, SUITE_ERROR, None, None)
                )
    return files
