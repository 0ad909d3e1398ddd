"""Reads a project's scripts and settings as text, since settings are often code."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

LONGEST_TEXT = 100_000

_IMPORT = re.compile(r"""\b(require|import|from|extends|preset)["']?[\s:(]*["']([^"'\n]+)["']""")
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", ".mts", ".cts", ".json")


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
    """A program's command, its table in `package.json`, its settings files and what they import."""
    command = " ".join(words)
    given = [folder / each for each in re.findall(r"(?:^| )(?:--config|-c)[= ](\S+)", command)]
    usual = [path for pattern in patterns for path in folder.glob(pattern)]
    table = json.dumps(package_json(folder, name))
    texts: dict[Path, str] = {}
    pending = [*usual, *given, *_imported(table, folder)]
    while pending:
        if (path := Path(os.path.realpath(pending.pop()))) not in texts:
            texts[path] = text_of(path)
            pending += _imported(texts[path], path.parent)
    return "\n".join([command, table, *texts.values()])


def _imported(text: str, folder: Path) -> Iterator[Path]:
    """The project's own files, and Jest's presets. Other packages are code, and not settings."""
    for keyword, name in _IMPORT.findall(text):
        if name.startswith("."):
            bases = [folder / name]
        elif keyword == "preset":
            bases = [above / "node_modules" / name for above in (folder, *folder.parents)]
        else:
            continue
        stems = (stem for base in bases for stem in (base, base / "index", base / "jest-preset"))
        yield from (
            Path(file) for stem in stems for end in _ENDINGS if os.path.isfile(file := f"{stem}{end}")
        )
