"""pytest's side of reporting in the background: it starts the sender, and tells it when the run is over.

The two share a folder, which holds the report and these files.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import machine
from .config import destination_from

REQUEST = "request.json"  # what pytest knew at the start
ENDED = "ended.json"  # the CPU time that the run took
CANCELLED = "cancelled"
PROBLEM = "last-problem.txt"  # in the state folder: a process in the background has nobody to tell

_BOOTSTRAP = (
    "import importlib, sys; sys.path.append(sys.argv[1]); importlib.import_module(sys.argv[2]).main()"
)
# The shell exits at once, so tests that look at their process's children do not find the sender.
_ORPHANED = ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh"]


def new_folder(state: Path) -> Path:
    return state / "running" / uuid.uuid4().hex


def last_problem(state: Path) -> str | None:
    try:
        return "".join(filter(str.isprintable, (state / PROBLEM).read_text("utf-8", "replace")))
    except OSError:
        return None


class Handover:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pipe: tuple[int, os.stat_result] | None = None
        self._pid = os.getpid()
        self._cpu_before = 0.0

    def start(self, root: Path, table: Mapping[str, Any], environ: Mapping[str, str]) -> None:
        """Starts the sender before the tests run, since the developer may change the code meanwhile."""
        # A wrong setting is reported while somebody is looking. The default project takes git, so it waits.
        destination_from({"project": "default", **table}, root, environ)
        self._folder.mkdir(mode=0o700, parents=True)
        request = {
            "root": str(root),
            "table": table,
            "runtime": machine.own_runtime(),
            "started": time.time(),
        }
        (self._folder / REQUEST).write_text(json.dumps(request), "ascii")
        reading, writing = os.pipe()
        self._pipe = writing, os.fstat(writing)
        try:
            _start_sender(self._folder, reading, environ)
        finally:
            os.close(reading)
        self._cpu_before = machine.own_cpu_seconds()

    def cancel(self) -> None:
        with contextlib.suppress(OSError):
            (self._folder / CANCELLED).touch()

    def finish(self) -> None:
        """If pytest dies without this, the pipe closes and the sender takes the report as it stands."""
        if self._pipe is None or os.getpid() != self._pid:
            return
        (self._folder / ENDED).write_text(json.dumps(machine.own_cpu_seconds() - self._cpu_before), "ascii")
        pipe, identity = self._pipe
        if os.path.samestat(os.fstat(pipe), identity):  # a test may have closed it and reused its number
            try:
                os.write(pipe, b"\n")  # closing is not enough while a forked child holds it too
            finally:
                os.close(pipe)


def _start_sender(folder: Path, pipe: int, environ: Mapping[str, str]) -> None:
    # The package is `pytest_flakeboard` when installed alone, and `flakeboard.probe` otherwise.
    search_path = Path(__file__).absolute().parents[__name__.count(".")]
    # Isolated, so that neither the project's modules nor its coverage hooks are loaded.
    python = [sys.executable, "-I", "-S", *(["-B"] if sys.dont_write_bytecode else [])]
    command = [*python, "-c", _BOOTSTRAP, str(search_path), f"{__package__}.background", str(folder)]
    quiet: dict[str, Any] = {"stdin": pipe, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        sender = subprocess.Popen(command, env=environ, cwd=folder.parent, creationflags=flags, **quiet)
        sender.returncode = 0  # or Python warns that it is still running
    else:
        subprocess.run(
            [*_ORPHANED, *command], env=environ, cwd=folder.parent, start_new_session=True, **quiet
        )
