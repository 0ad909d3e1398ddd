"""The machine as the run found it, before any conftest or test could change it."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from .places import temporary_folders

_PATIENCE_SECONDS = 10
_LINUX_LISTENING = "0A"
# A listening socket has no peer: "*.*" on macOS and the BSDs, "0.0.0.0:0" or "[::]:0" on Windows.
_NETSTAT_LISTENER = re.compile(r"^\s*tcp.*?[.:](\d+)\s+(?:\*\.\*|\S+:[0*])\s", re.IGNORECASE | re.MULTILINE)


class Surroundings(NamedTuple):
    """Plain values, so that xdist can send them to its workers."""

    root: str
    home: str
    temporary: list[str]
    listening: list[int] | None  # TCP ports; None where the system would not say
    started: float


def read_surroundings(rootdir: Path, listening: list[int] | None, started: float) -> Surroundings:
    root = next((each for each in (rootdir, *rootdir.parents) if (each / ".git").exists()), rootdir)
    return Surroundings(str(root), os.path.expanduser("~"), temporary_folders(), listening, started)


def listening_ports() -> list[int] | None:
    tables = [table for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if table.exists()]
    if not tables:
        listing = _output_of(["netstat", "-an"])
        return None if listing is None else ports_in_netstat(listing.decode("ascii", "replace"))
    try:
        rows = [line.split() for table in tables for line in table.read_text("ascii").splitlines()[1:]]
    except OSError:
        return None
    return sorted({int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LINUX_LISTENING})


def ports_in_netstat(listing: str) -> list[int]:
    return sorted({int(port) for port in _NETSTAT_LISTENER.findall(listing)})


def committed_paths(root: str) -> frozenset[str] | None:
    """The files that git tracks and their folders (ending in "/"), or None outside a repository."""
    listing = _output_of(["git", "-C", root, "ls-files", "-z", "--recurse-submodules"])
    if listing is None:
        return None
    paths = set(os.fsdecode(listing).split("\0"))
    for path in list(paths):
        end = path.rfind("/")
        while end > 0 and path[: end + 1] not in paths:
            paths.add(path[: end + 1])
            end = path.rfind("/", 0, end)
    return frozenset(paths | {"./"})


def _output_of(command: list[str]) -> bytes | None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout if done.returncode == 0 else None
