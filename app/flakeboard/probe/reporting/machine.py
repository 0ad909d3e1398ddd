"""The machine that runs the tests: its name, its variant, and how busy it is."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

# For each runtime, the files that mark a project as using it, and how to ask for its version.
_RUNTIMES = {
    "python": (("pyproject.toml", "setup.py", "tox.ini", "pytest.ini"), "--version", r"Python (\d+\.\d+)"),
    "go": (("go.mod",), "version", r"go(\d+\.\d+)"),
    "java": (("pom.xml", "build.gradle", "build.gradle.kts"), "-version", r'version "(?:1\.)?(\d+)'),
    "ruby": (("Gemfile",), "--version", r"ruby (\d+\.\d+)"),
    "php": (("composer.json",), "--version", r"PHP (\d+\.\d+)"),
    "dotnet": (("*.sln", "*.slnx", "*.csproj"), "--version", r"^(\d+)\.\d+"),
    "node": (("package.json",), "--version", r"v(\d+)"),
}
_SHORTEST_SAMPLE = 0.2  # seconds of CPU time: the kernel counts in hundredths


def host() -> str:
    return platform.node()


def variant(runtime: str | None) -> str:
    """Such as `linux python3.12`. With patch versions, each update would split a history."""
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform.rstrip("0123456789"))
    return f"{system} {runtime}" if runtime else system


def own_runtime() -> str:
    name = "python" if sys.implementation.name == "cpython" else sys.implementation.name
    return f"{name}{sys.version_info[0]}.{sys.version_info[1]}"


def project_runtime(folder: Path, name: str | None = None) -> str | None:
    """The version on PATH of the named runtime, or of the only one that the folder's files point to."""
    names = [name] if name else [n for n, (marks, _, _) in _RUNTIMES.items() if _holds(folder, marks)]
    if len(names) != 1:
        return None
    _, flag, pattern = _RUNTIMES[names[0]]
    program = _program(folder, names[0])
    if not program:
        return None
    try:
        said = subprocess.run([program, flag], cwd=folder, input=b"", capture_output=True, timeout=5)
    except (OSError, subprocess.SubprocessError):
        return None
    version = re.search(pattern, (said.stdout + said.stderr).decode(errors="replace"))
    return f"{names[0]}{version[1]}" if version else None


def _holds(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _program(folder: Path, name: str) -> str | None:
    if name == "java" and os.environ.get("JAVA_HOME"):
        return shutil.which(name, path=os.path.join(os.environ["JAVA_HOME"], "bin"))
    if name == "python":
        # uv and others use the project's environment without putting it on PATH.
        environment = Path(os.environ.get("VIRTUAL_ENV") or folder / ".venv")
        inside = shutil.which(name, path=str(environment / ("Scripts" if os.name == "nt" else "bin")))
        return inside or shutil.which(name) or shutil.which("python3")
    return shutil.which(name)


def cpu_seconds() -> tuple[float, float] | None:
    """Busy and total CPU time of the machine so far, where the kernel publishes them as Linux does."""
    try:
        with open("/proc/stat", encoding="ascii") as file:
            ticks = [int(count) for count in file.readline().split()[1:9]]
        per_second = os.sysconf("SC_CLK_TCK")
        return (sum(ticks) - ticks[3] - ticks[4]) / per_second, sum(ticks) / per_second
    except (OSError, ValueError, IndexError, AttributeError):
        return None


def own_cpu_seconds() -> float:
    return sum(os.times()[:4])


class LoadMeter:
    """The share of the machine's CPU time that went to others than this process and its children."""

    def __init__(self, sample: Callable[[], tuple[float, float] | None] = cpu_seconds) -> None:
        self._sample = sample
        self._start = sample()
        self._own = own_cpu_seconds()

    def read(self, also_ours: float = 0.0) -> float | None:
        """`also_ours` is CPU time that the tests took outside this process and its children."""
        end = self._sample()
        if self._start is None or end is None or end[1] - self._start[1] < _SHORTEST_SAMPLE:
            return None
        others = end[0] - self._start[0] - (own_cpu_seconds() - self._own) - also_ours
        return round(min(max(others / (end[1] - self._start[1]), 0.0), 1.0), 3)
