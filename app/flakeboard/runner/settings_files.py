"""Reads a project's scripts and settings as text, since settings are often code."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

LONGEST_TEXT = 100_000


def text_of(path: Path) -> str:
    """Empty unless it is a file that can be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return file.read(LONGEST_TEXT)
    return ""


def package_json(folder: Path, key: str | None = None) -> dict[str, object]:
    """All of it, or one table. Empty if there is none to read."""
    try:
        package = json.loads((folder / "package.json").read_bytes())
        return dict(package[key] if key else package)
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def settings_text(name: str, patterns: Sequence[str], folder: Path, words: Sequence[str] = ()) -> str:
    """A program's command, its table in `package.json`, and its settings files, usual or given."""
    command = " ".join(words)
    given = [folder / each for each in re.findall(r"(?:^| )(?:--config|-c)[= ](\S+)", command)]
    usual = [path for pattern in patterns for path in folder.glob(pattern)]
    return "\n".join([command, json.dumps(package_json(folder, name)), *map(text_of, usual + given)])
