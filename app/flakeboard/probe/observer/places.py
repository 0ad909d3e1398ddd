"""Which paths are worth recording, and how to write them without giving away whose machine it is."""

from __future__ import annotations

import os
import sys
from os import sep

from .real import Real

_SYSTEM_FOLDERS = (
    *("/dev", "/proc", "/sys", "/bin", "/sbin", "/lib", "/lib64"),
    *("/nix/store", "/System", "/Library/Frameworks"),
    *("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/include"),
    *("/usr/local/bin", "/usr/local/lib", "/usr/local/share"),
)
_USUAL_TEMPORARY = ("/tmp", "/var/tmp")
# Installed code and pytest's own temporary folders, wherever they lie.
_IGNORED_PARTS = (
    *(f"{sep}{name}{sep}" for name in ("site-packages", "dist-packages", "node_modules", "__pycache__")),
    f"{sep}pytest-of-",
)


def temporary_folders() -> list[str]:
    """Found without `tempfile.gettempdir`, which would fix its answer before a conftest could choose it.

    macOS always names a folder of its own, and /tmp is no less temporary for that. But whoever names a part
    of /tmp has set the rest aside.
    """
    named = [os.environ[name] for name in ("TMPDIR", "TEMP", "TMP") if os.environ.get(name)]
    narrowed = any(folder.startswith(f"{usual}/") for folder in named for usual in _USUAL_TEMPORARY)
    return named if narrowed else [*named, *_USUAL_TEMPORARY]


def _installed_folders() -> list[str]:
    prefixes = {sys.prefix, sys.base_prefix, sys.exec_prefix} - {"/", "/usr", "/usr/local"}
    windows = [os.environ[name] for name in ("SYSTEMROOT", "PROGRAMFILES") if os.environ.get(name)]
    return [*prefixes, *windows, *_SYSTEM_FOLDERS]


def _as_prefix(path: str) -> str:
    return Real.normcase(path).rstrip(sep) + sep


def _spellings(folder: str) -> set[str]:
    return {_as_prefix(os.path.abspath(folder)), _as_prefix(os.path.realpath(folder))}


class Places:
    """The innermost known folder decides: a checkout under /tmp is watched, a venv in a checkout is not."""

    def __init__(self, root: str, home: str, temporary: list[str]) -> None:
        labels: dict[str, str | None] = {}
        for folder in (*temporary, *_installed_folders()):
            labels.update(dict.fromkeys(_spellings(folder)))
        if _as_prefix(home) != sep:
            labels.update({prefix: "~/" for prefix in _spellings(home) if prefix not in labels})
        labels.update(dict.fromkeys(_spellings(root), ""))
        self._labels = sorted(labels.items(), key=lambda entry: -len(entry[0]))
        # Most paths that a test touches lie in one of these, which holds no folder that is watched.
        watched = [prefix for prefix, label in labels.items() if label is not None]
        self.unwatched = tuple(
            prefix for prefix in labels if not any(inner.startswith(prefix) for inner in watched)
        )
        search_path = os.environ.get("PATH", os.defpath).split(os.pathsep)
        self._programs = {_as_prefix(folder) for folder in search_path if Real.isabs(folder)}

    def shorten(self, path: str) -> str | None:
        """An absolute path as it is recorded, or None if it is temporary or installed."""
        probe = _as_prefix(path)
        label, rest = "", path
        for prefix, known in self._labels:
            if probe.startswith(prefix):
                if known is None:
                    return None
                label, rest = known, path[len(prefix) :]
                break
        enclosed = f"{sep}{rest}{sep}"
        if any(part in enclosed for part in _IGNORED_PARTS):
            return None
        return label + rest.replace(sep, "/") or "."

    def is_routine_lookup(self, path: str) -> bool:
        """Whether the look-up is routine: a search of PATH, or a parent of a known folder."""
        probe = _as_prefix(path)
        on_the_way = any(prefix.startswith(probe) for prefix, _ in self._labels)
        return on_the_way or _as_prefix(Real.dirname(path)) in self._programs
