"""Finds report files from the paths, folders and globs that a person gave, and reads them here."""

import contextlib
import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.parsed_reports import ParsedReports
from flakeboard.domain.runners import RUNNERS
from flakeboard.probe.reporting import machine

Report = tuple[str, Path]  # the name to show, and the file
_REPORT_ENDINGS = (".xml", ".xml.gz")


def find_runs(patterns: Sequence[str], each: bool) -> dict[str, list[Report]]:
    """The reports of each run, under a label. With `each`, a run is one file or one folder."""
    runs = {}
    for pattern in patterns:
        found = {match: files for match in _matches(pattern) if (files := _files(match))}
        if not found:
            raise InvalidError(_nothing_at(pattern))
        runs.update(found)
    if each:
        return {label: named(files) for label, files in runs.items()}
    label = " ".join(patterns) if len(patterns) <= 3 else f"{len(patterns)} paths"
    return {label: named(file for files in runs.values() for file in files)}


def files_matching(patterns: Sequence[str]) -> list[Path]:
    return [file for pattern in patterns for match in _matches(pattern) for file in _files(match)]


def named(files: Iterable[Path]) -> list[Report]:
    """Each file once, however many patterns or links lead to it."""
    distinct = {os.path.realpath(file): file for file in files}
    here = Path.cwd()
    return sorted(
        ((file.relative_to(here) if file.is_relative_to(here) else file).as_posix(), file)
        for file in distinct.values()
    )


class ReportWatch:
    """Distinguishes the reports that a command writes from those that were there before it."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._before = self._stamps()
        self.stale = len(self._before)

    def written(self) -> list[Report]:
        return named(path for path, stamp in self._stamps().items() if stamp != self._before.get(path))

    def untouched(self) -> list[Report]:
        return named(path for path, stamp in self._stamps().items() if stamp == self._before.get(path))

    def _stamps(self) -> dict[Path, tuple[int, ...]]:
        """Compared with earlier stamps and never with the clock, since a file server's clock may differ."""
        stamps: dict[Path, tuple[int, ...]] = {}
        for path in files_matching(self._patterns):
            with contextlib.suppress(OSError):
                status = path.stat()
                stamps[path] = (status.st_mtime_ns, status.st_size, status.st_ino)
        return stamps


def can_be_read_again(reports: Sequence[Report]) -> bool:
    """A pipe can be read only once."""
    return all(path.is_file() for _, path in reports)


def size_of(reports: Sequence[Report]) -> int:
    return sum(path.stat().st_size for _, path in reports if os.path.isfile(path))


def read_here(reports: Sequence[Report], strip_repeats: bool) -> ParsedReports:
    """Reads as the server would, and refuses what it would refuse."""
    from flakeboard.junit.reader import read_reports

    return read_reports(_opened(reports), strip_repeats=strip_repeats)


def runtime_of(reports: Sequence[Report]) -> str | None:
    """A report's first lines may give its runner away, which helps where a repository has several."""
    start = b""
    _, path = reports[0]
    if can_be_read_again(reports[:1]):
        with contextlib.suppress(OSError), path.open("rb") as file:
            start = file.read(1024)
    name = next((each.runtime for each in RUNNERS if each.runtime and each.runtime_sign in start), None)
    return machine.project_runtime(Path.cwd(), name)


def _opened(reports: Sequence[Report]) -> Iterator[tuple[str, BinaryIO]]:
    for name, path in reports:
        with path.open("rb") as file:
            yield name, file


def _matches(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)
    # A name such as results[1].xml is a file before it is a pattern.
    return [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))


def _files(path: str) -> list[Path]:
    if not os.path.isdir(path):
        return [Path(path)]
    files: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=_refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        files += filter(_is_report, (Path(folder, name) for name in names if name[0] != "."))
    return files


def _is_report(file: Path) -> bool:
    if file.suffix in (".json", ".jsonl"):
        from flakeboard.junit.go_json import is_go_json

        with file.open("rb") as content:
            return is_go_json(content.read(1 << 16))
    return file.name.lower().endswith(_REPORT_ENDINGS)


def _refuse(error: OSError) -> None:
    raise InvalidError(f"{error.filename} cannot be read: {error.strerror}.")


def _nothing_at(pattern: str) -> str:
    cause = (
        f"{pattern} holds no .xml file, and no output of `go test -json`"
        if _matches(pattern)
        else f"Nothing matches {pattern}"
    )
    return f"{cause}. Check the path, and that the test runner was told to write a JUnit report."
