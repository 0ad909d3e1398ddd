"""Each test's latest reproducing hunt, kept in the user's state folder for `--verify`."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from flakeboard.probe.reporting.config import state_folder


@dataclass(frozen=True)
class StoredHunt:
    hunt: dict[str, Any]  # a `NewHunt`, as JSON
    sent: bool
    replays: tuple[dict[str, Any], ...] = ()  # each a `NewReplay` that has yet to be sent, oldest first


class LocalStore:
    def __init__(self, environ: Mapping[str, str], project: str) -> None:
        self._folder = state_folder(environ) / "hunts" / project

    def keep(self, test: str, kept: StoredHunt) -> None:
        self._write(self._path(test, "hunt"), json.dumps({"format": 1, **asdict(kept)}))

    def find(self, test: str) -> StoredHunt | None:
        try:
            content = json.loads(self._path(test, "hunt").read_bytes())
            return StoredHunt(
                dict(content["hunt"]), bool(content["sent"]), tuple(map(dict, content["replays"]))
            )
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def keep_recipe(self, test: str, text: str) -> Path:
        path = self._path(test, "recipe")
        self._write(path, text)
        return path

    def _path(self, test: str, kind: str) -> Path:
        return self._folder / f"{hashlib.sha256(os.fsencode(test)).hexdigest()[:16]}.{kind}.json"

    def _write(self, path: Path, text: str) -> None:
        """A file appears whole or not at all, and only its owner can read it."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self._folder, delete=False) as file:
            file.write(text)
        os.replace(file.name, path)
