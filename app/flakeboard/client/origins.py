"""Which facts of this checkout and machine also apply to reports that were written earlier."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from flakeboard.client.reports import Report, runtime_of
from flakeboard.probe.reporting import facts, git

_NO_COMMIT = (
    "No commit is known, so a pass and a failure cannot be shown to come from the same code. "
    "If you know the commit that was tested, pass --commit (HEAD will do for this checkout's)."
)
_OLDER = (
    "{} older than the commit that is checked out, as if left by an earlier run. Delete old reports before "
    "the tests start, or pass the commit that was tested as --commit."
)
_ELSEWHERE = (
    "The reports lie in the checkout {}, but the commit is taken from the current folder. "
    "Run the command there, or pass --commit."
)


def of_reports(reports: Sequence[Report], given: Mapping[str, str]) -> facts.Facts:
    """One run is taken to be the one that has just ended here, unless it is of another commit."""
    folder = Path.cwd()
    found = facts.detect(folder, os.environ, given, [path for _, path in reports], ran_here=False)
    if found.here:
        runtime = None if "variant" in given else runtime_of(reports)
        found.parameters = {**facts.of_machine(runtime), **found.parameters}
    commit = found.parameters.get("commit")
    is_assumed = "commit" not in given and found.here
    if is_assumed and (other := _other_checkout(folder, reports)):
        found.warnings.append(_ELSEWHERE.format(other))
    elif commit is None:
        found.warnings.append(_NO_COMMIT)
    elif is_assumed and (stale := _older_than(folder, commit, reports)):
        others = f" and {len(stale) - 1:,} more are" if len(stale) > 1 else " is"
        found.warnings.append(_OLDER.format(stale[0] + others))
    return found


def of_past_runs(given: Mapping[str, str]) -> facts.Facts:
    found = facts.for_import(Path.cwd(), os.environ, given)
    if "commit" not in found.parameters:
        found.warnings.append(_NO_COMMIT)
    return found


def _other_checkout(folder: Path, reports: Sequence[Report]) -> str | None:
    _, path = reports[0]
    there = git.root(path.absolute().parent)
    return there if there and there != git.root(folder) else None


def _older_than(folder: Path, commit: str, reports: Sequence[Report]) -> list[str]:
    """Reports from before the commit was made, as a reused Jenkins workspace holds them."""
    committed = git.committed_at(folder, commit)
    if committed is None or committed > time.time():
        return []
    return [name for name, path in reports if path.is_file() and path.stat().st_mtime < committed]
