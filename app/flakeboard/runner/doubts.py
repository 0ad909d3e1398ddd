"""Reasons to doubt that a command ran all its tests, and failed through them alone."""

import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from importlib import resources
from pathlib import Path

from flakeboard.client.reports import Report
from flakeboard.domain.hazards.observations import RunRecord
from flakeboard.domain.reading import Reading
from flakeboard.domain.runners import named
from flakeboard.probe.reporting import git
from flakeboard.runner.coverage import has_threshold
from flakeboard.runner.scripts import PYTEST, TASK_RUNNERS, package_json, steps_of

CLOCK_SKEW_SECONDS = 60  # between the machine that made a commit and the one that tests it

# By what probe/exit_witness.py notes.
_WITNESSED = {
    "plugin": "a pytest plugin failed the session too, as a coverage threshold does",
    "warnings": "there were more warnings than --max-warnings allows",
    "raised": "pytest itself ended with an exception",
    "teardown": "a teardown failed as well as its test",
}


def witness_plugin() -> dict[str, str]:
    source = resources.files("flakeboard.probe") / "exit_witness.py"
    return {"flakeboard_exit_witness": source.read_text(encoding="utf-8")}


def witnessed(folder: Path) -> set[str]:
    return {path.name.split(".")[1] for path in folder.glob("*.witnessed")}


def doubt_about_sessions(records: Sequence[RunRecord | None], seen: Collection[str]) -> str | None:
    """One record for each pytest session that the command ran."""
    if any(record is None or record.exit_status is None for record in records):
        return "pytest ended abruptly"
    if "stopped" in seen or not all(record and record.complete for record in records):
        return "pytest stopped before its last test, as -x, --maxfail or a collection error makes it"
    return next((doubt for note, doubt in _WITNESSED.items() if note in seen), None)


def doubt_about_command(command: Sequence[str], sessions: int, folder: Path) -> str | None:
    """In `pytest && mypy` a flake keeps mypy from running, and in `pytest; mypy` the code is mypy's."""
    steps = steps_of(command, folder)
    testing = [step for step in steps if step.runs_tests]
    pytests = sum(bool(step.starts(PYTEST)) for step in steps)
    last = shlex.join(steps[-1].words)
    if testing and not steps[-1].runs_tests:
        return f"the script goes on after the tests, so `{last}` failed or never ran"
    if steps[-1].runs_in_workspaces:
        return f"what `{last}` runs in each package cannot be seen. Run the gate inside the package's folder"
    if steps[-1].starts(PYTEST | TASK_RUNNERS) in TASK_RUNNERS or (sessions and not pytests):
        return f"what `{last}` runs besides the tests cannot be seen. Give the gate the test runner itself"
    if sessions and pytests > sessions:
        return f"the script runs pytest {pytests} times, and only {sessions} of them started"
    if len(testing) > 1 and not (sessions and pytests == len(testing)):  # only the probe tells which started
        return (
            "the script runs tests in several steps, so a failure in one may have kept the next from running"
        )
    if any(map(has_threshold, steps)):
        return "a coverage threshold may have failed the run too. Check coverage in a step of its own"
    return None


def doubt_about_reading(reading: Reading, environ: Mapping[str, str], folder: Path) -> str | None:
    """What a runner's report is known to leave out."""
    package = package_json(folder)
    doubts = (runner.doubt(reading, environ, package) for runner in named(reading.producers))
    return next(filter(None, doubts), None)


def doubt_about_age(reports: Sequence[Report], folder: Path) -> str | None:
    """A build that fails before its tests start leaves an earlier build's report in a reused workspace."""
    head = git.resolve(folder, "HEAD")
    committed = git.committed_at(folder, head) if head else None
    if committed is None or committed > time.time():
        return None
    stale = (name for name, path in reports if path.stat().st_mtime < committed - CLOCK_SKEW_SECONDS)
    return next((f"{name} is older than the commit, so an earlier build left it" for name in stale), None)
