"""Keeps what a run wrote for the later steps of a CI job, such as its reports, from being overwritten."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from flakeboard.client.reports import files_matching
from flakeboard.probe.reporting.git import is_report

# Where JavaScript runners write by default, beside a package.json.
_OUTPUT_FOLDERS = ("coverage", "test-results", "playwright-report", "blob-report")
_CLOCK_SLACK = 2.0  # seconds; some file systems round a file's time down


@contextlib.contextmanager
def sparing_outputs(reports: Sequence[str], since: float) -> Iterator[dict[str, str]]:
    """Puts them back afterwards. Yields the variables that send Python's coverage data elsewhere."""
    with tempfile.TemporaryDirectory(prefix="flakeboard-outputs-") as folder:
        copies = {}
        for number, path in enumerate({*files_matching(reports), *_outputs(Path.cwd(), since)}):
            with contextlib.suppress(OSError):
                copies[path] = shutil.copy2(path, f"{folder}/{number}")
        try:
            yield {"COVERAGE_FILE": f"{folder}/coverage"}
        finally:
            for path, copy in copies.items():
                with contextlib.suppress(OSError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(copy, path)


def _outputs(top: Path, since: float) -> Iterator[Path]:
    """No other file is put back: it may be a test's own state, or be open in an editor."""
    output_folders: set[Path] = set()
    for place, folders, files in os.walk(top):
        here = Path(place)
        folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
        if here in output_folders:
            output_folders.update(here / name for name in folders)
        elif "package.json" in files:
            output_folders.update(here / name for name in _OUTPUT_FOLDERS)
        for path in (here / name for name in files if here in output_folders or name.endswith(".xml")):
            with contextlib.suppress(OSError):
                if path.stat().st_mtime >= since - _CLOCK_SLACK and (
                    here in output_folders or is_report(path)
                ):
                    yield path
