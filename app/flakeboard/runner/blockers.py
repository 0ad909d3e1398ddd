"""Reasons for which the gate excuses nothing: the exit code may be about more than the failed tests."""

import re
import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from flakeboard.client.gate import Blocker
from flakeboard.client.reports import Report
from flakeboard.domain.hazards.observations import RunRecord
from flakeboard.domain.parsed_reports import ParsedReports
from flakeboard.domain.runners import named, pytest, started_by
from flakeboard.domain.runners.base import Coverage
from flakeboard.probe.reporting import git
from flakeboard.runner.settings_files import package_json, settings_text
from flakeboard.runner.steps import CommandStep, program_name

CLOCK_SKEW_SECONDS = 60  # between the machine that made a commit and the one that tests it

_NYC = Coverage((".nycrc*", "nyc.config.*", ".c8rc*"), r"--100\b|check-?[Cc]overage(?!\W*false)")
_COVERAGE_OFF = re.compile(r"--no-coverage\b|--coverage(\.enabled)?[= ]false")
_THRESHOLD_OPTION = re.compile(r"--fail-(under|uncovered)-|[/-]p:Threshold=")  # cargo-llvm-cov, Coverlet


def of_sessions(records: Sequence[RunRecord | None]) -> str | None:
    """One record for each pytest session."""
    if any(record is None or record.exit_status is None for record in records):
        return "pytest ended abruptly"
    if not all(record and record.complete for record in records):
        return "pytest stopped before its last test, as -x, --maxfail or a collection error makes it"
    return None


def of_command(
    steps: Sequence[CommandStep], producers: Collection[str], *, probed: bool = False
) -> Blocker | None:
    """Unless the command's exit code is that of the runner which wrote these reports, and of its tests alone.

    With `probed`, the probe has already checked the pytest steps.
    """
    *earlier, last = steps
    earlier = [step for step in earlier if not (probed and step.program in pytest.RUNNER.programs)]
    if why := _why_not_the_runners(last, earlier, producers):
        testing = [step for step in steps if step.runs_tests or step.is_a_runner]
        suspects = testing or [step for step in steps if not step.only_prepares]
        return Blocker(why, even_if_green=any(step.branches for step in suspects))
    if _has_threshold(last):
        return Blocker(
            "a coverage threshold may have failed the run too. Check coverage in a step of its own"
        )
    skipped = (runner.skipped_work(step.words) for step in steps for runner in started_by(step.words[:1]))
    return next(map(Blocker, filter(None, skipped)), None)


def _why_not_the_runners(
    last: CommandStep, earlier: Sequence[CommandStep], producers: Collection[str]
) -> str | None:
    typed = shlex.join(last.words)
    if last.opaque:
        return "a trap, a pipe or unusual quoting may have changed the test runner's exit code"
    if last.runs_other_steps:
        return f"what `{typed}` runs besides the tests cannot be seen. Give the gate the test runner itself"
    if any(step.runs_tests for step in earlier):
        return f"the script goes on after tests have run, so `{typed}` failed or never ran"
    if last.is_a_runner:
        return None
    # A program that we do not know may be a runner, if no other step can be and the report names no other.
    others = [runner.title for runner in named(producers) if runner.programs or runner.tools]
    if others or last.only_prepares or not all(step.only_prepares for step in earlier):
        runner = others[0] if others else "the test runner"
        return (
            f"the exit code is that of `{typed}`, which may do more than test. Give the gate {runner} itself"
        )
    return None


def _has_threshold(step: CommandStep) -> bool:
    words = [*step.wrappers, *step.words]
    if _COVERAGE_OFF.search(" ".join(words)):
        return False
    if any(map(_THRESHOLD_OPTION.match, words)):
        return True
    signs = dict.fromkeys({"nyc", "c8"}.intersection(map(program_name, words)), _NYC)
    signs |= {runner.name: runner.coverage for runner in started_by([step.program]) if runner.coverage}
    texts = ((settings_text(name, sign.settings, step.folder, words), sign) for name, sign in signs.items())
    return any(re.search(sign.threshold, text) and re.search(sign.measuring, text) for text, sign in texts)


def of_report(parsed: ParsedReports, environ: Mapping[str, str], folder: Path) -> str | None:
    """What a runner's report is known to leave out."""
    package = package_json(folder)
    found = (runner.blocker(parsed, environ, package) for runner in named(parsed.producers))
    return next(filter(None, found), None)


def of_settings(producers: Collection[str], folder: Path, words: Sequence[str] = ()) -> str | None:
    """Blockers in the settings of a runner that the probe did not observe."""
    for runner in named(producers):
        text = settings_text(runner.name, runner.settings, folder, words) if runner.global_hooks else ""
        if hook := next((hook for hook in runner.global_hooks if hook in text), None):
            return (
                f"an error in {runner.title}'s {hook} would leave no trace in its report. "
                "`flakeboard run --gate` sees one, if the command passes its environment and NODE_OPTIONS on"
            )
    return None


def of_age(reports: Sequence[Report], folder: Path) -> str | None:
    """A build that fails before its tests start leaves an earlier build's report in a reused workspace."""
    head = git.resolve(folder, "HEAD")
    committed = git.committed_at(folder, head) if head else None
    if committed is None or committed > time.time():
        return None
    stale = (name for name, path in reports if path.stat().st_mtime < committed - CLOCK_SKEW_SECONDS)
    return next((f"{name} is older than the commit, so an earlier build left it" for name in stale), None)
