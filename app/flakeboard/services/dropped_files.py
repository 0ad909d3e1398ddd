"""Stores the files that a person chose in a browser, as one run or as many."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import BinaryIO

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.origin import Origin
from flakeboard.domain.projects import check_project_name
from flakeboard.domain.wording import plural
from flakeboard.junit.refusals import CompanionError
from flakeboard.junit.sources import Unpacker
from flakeboard.services.backend import Backend
from flakeboard.services.ingest import Ingested, ingest, limits_of

MOST_FAULTS = 50

Source = tuple[str, BinaryIO]


class RunGrouping(StrEnum):
    """What a run is made of. The first two values are those of release 0.1.0's form."""

    WHOLE = ""
    FOLDER = "true"  # or archive, at the highest level that has several; a report beside them is one too
    REPORT = "report"


class BadFilesError(InvalidError):
    def __init__(self, faults: Sequence[str]) -> None:
        super().__init__(" ".join(faults))
        self.faults = faults


class SeveralReportsError(InvalidError):
    """An archive holds several reports, and nobody has said whether they are one run."""


@dataclass(frozen=True, slots=True)
class Receipt:
    name: str
    ingested: Ingested


@dataclass(frozen=True, slots=True)
class _DroppedFile:
    place: tuple[str, ...]  # the folders and archives that hold it, then its own name
    file: Path

    @property
    def name(self) -> str:
        return "/".join(self.place)


def store_files(
    backend: Backend, project: str, origin: Origin, files: Sequence[Source], split: RunGrouping | None
) -> Iterator[Receipt]:
    """Every run is read before any is stored, so that one bad file refuses the lot."""
    check_project_name(project)
    with TemporaryDirectory(prefix="flakeboard-files-") as folder:
        unpacked = _Unpacked(backend, project, origin)
        unpacked.add(files, Path(folder))
        if split is None and len(unpacked.reports) > len(files):
            raise SeveralReportsError(
                f"There are {plural(len(unpacked.reports), 'report')} in what you chose. "
                "Say whether they are one run or several, and upload again."
            )
        yield from unpacked.store_each(split) if split else [unpacked.store_whole(files)]


class _Unpacked:
    def __init__(self, backend: Backend, project: str, origin: Origin) -> None:
        self._backend, self._project, self._origin = backend, project, origin
        self._unpacker = Unpacker(limits_of(backend.settings))
        self._faults: list[str] = []
        self.reports: list[_DroppedFile] = []

    def add(self, files: Sequence[Source], folder: Path) -> None:
        for source in files:
            try:
                self._unpack(source, folder)
            except InvalidError as error:
                self._faults.append(str(error))
        self.reports.sort(key=lambda report: _as_people_sort(report.name))

    def store_whole(self, files: Sequence[Source]) -> Receipt:
        try:
            name = files[0][0] if len(files) == 1 else plural(len(files), "file")
            return Receipt(name, ingest(self._backend, self._project, self._origin, files))
        except InvalidError as error:
            self._examine()
            raise BadFilesError(self._faults or [str(error)]) from error

    def store_each(self, split: RunGrouping) -> Iterator[Receipt]:
        results = self._examine()
        if self._faults or not results:
            raise BadFilesError(self._faults or ["There is no JUnit XML report in what you chose."])
        levels = zip(*(report.place[:-1] for report in results), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        runs = defaultdict(list)
        for report in results:
            runs[report.place[shared : None if split is RunGrouping.REPORT else shared + 1]].append(report)
        warnings = self._unpacker.warnings
        for place, reports in runs.items():
            stored = ingest(self._backend, self._project, self._origin, _opened(reports), warnings=warnings)
            yield Receipt("/".join(place), stored)
            warnings = []

    def _unpack(self, source: Source, folder: Path) -> None:
        for _, chunks in self._unpacker.documents([source]):
            with (path := folder / str(len(self.reports))).open("wb") as file:
                file.writelines(chunks)
            place = tuple(part for name in self._unpacker.path for part in PurePosixPath(name).parts)
            self.reports.append(_DroppedFile(place or ("the report",), path))

    def _examine(self) -> list[_DroppedFile]:
        """Notes what is wrong with each, and returns those that hold results."""
        results = []
        for report in self.reports:
            if len(self._faults) >= MOST_FAULTS:
                self._faults.append("The other files were not read.")
                break
            try:
                ingest(self._backend, self._project, self._origin, _opened([report]), dry_run=True)
            except CompanionError:
                continue
            except InvalidError as error:
                self._faults.append(str(error))
            else:
                results.append(report)
        return results


def _opened(reports: Iterable[_DroppedFile]) -> Iterator[Source]:
    for report in reports:
        with report.file.open("rb") as file:
            yield report.name, file


def _as_people_sort(name: str) -> str:
    """Runs without a date are ordered by arrival, so run-9 must be stored before run-10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)
