"""What an import has done, kept in the user's state folder so that the next one carries on."""

import contextlib
import hashlib
import json
from collections.abc import Set
from pathlib import Path

from flakeboard.client.code_hosts.base import PastRun


class ImportProgress:
    """It only saves requests: the server would know each report again. So it may be lost or cut short."""

    def __init__(self, state_folder: Path, identity: object) -> None:
        name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
        self._path = state_folder / "imports" / f"{name}.jsonl"
        self._done: dict[tuple[str, str], bool] = {}
        self.legs: set[str] = set()
        with contextlib.suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with contextlib.suppress(ValueError):
                    self._take(json.loads(line))

    def is_done(self, run: PastRun, is_stored: bool) -> bool:
        had_reports = self._done.get((run.key, run.version))
        return had_reports is not None and (is_stored or not had_reports)

    def note_done(self, run: PastRun, has_reports: bool) -> None:
        self._note(["run", run.key, run.version, has_reports])

    def note_legs(self, names: Set[str]) -> None:
        for name in sorted(names - self.legs):
            self._note(["leg", name])

    def _note(self, entry: list[object]) -> None:
        self._take(entry)
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(f"\n{json.dumps(entry)}")

    def _take(self, entry: object) -> None:
        match entry:
            case ["run", str(key), str(version), bool(has_reports)]:
                self._done[key, version] = has_reports
            case ["leg", str(name)]:
                self.legs.add(name)
