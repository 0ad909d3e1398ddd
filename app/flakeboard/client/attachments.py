"""Finds the files that the failed attempts in any report name."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from flakeboard.client.reports import Report, read_here
from flakeboard.domain.errors import FlakeboardError
from flakeboard.domain.parsed_reports import Limits
from flakeboard.junit.decoding import as_utf8
from flakeboard.junit.sources import Unpacker
from flakeboard.probe.reporting.attachment_paths import MARKER, locate_files, paths_in
from flakeboard.probe.reporting.attachments import Attached, LocalFile


def find_attachments(reports: Sequence[Report], folder: Path, attached: Attached) -> list[LocalFile]:
    """`folder` is where the command runs. Notes in `attached` the paths that give no file."""
    named = [(file.parent, path) for name, file in reports for path in _named_paths(name, file)]
    return locate_files(named, folder, attached)


def _named_paths(name: str, report: Path) -> list[str]:
    """None for a pipe, which has been read, or for a file that is no report by itself."""
    with suppress(FlakeboardError, OSError):
        if report.is_file() and _has_marker(name, report):
            failures = read_here([(name, report)], strip_repeats=False).failures.values()
            return list(dict.fromkeys(path for failure in failures for path in paths_in(failure.output)))
    return []


def _has_marker(name: str, report: Path) -> bool:
    """Far quicker than parsing, which most reports are spared."""
    marker, end = MARKER.encode(), b""
    with report.open("rb") as file:
        for inner, chunks in Unpacker(Limits(sent_bytes=2**62)).documents([(name, file)]):
            for chunk in as_utf8(inner, chunks):
                if marker in end + chunk:
                    return True
                end = chunk[-len(marker) :]
    return False
