"""Starts one process under a recipe's environment and CPU load, and makes sure that it ends."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from flakeboard.domain import runners
from flakeboard.domain.hunts.adapter import OutOfTimeError
from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe
from flakeboard.probe.reporting.config import SWITCH
from flakeboard.runner.hunt import environments
from flakeboard.runner.hunt.clock import TimeBudget
from flakeboard.runner.process import Process

# The test gets about a fifth of one processor, as on a badly oversubscribed CI machine.
RIVALS = 4
MOST_RIVALS = 32  # where processes cannot be pinned, every processor needs rivals of its own

# It spins until its standard input closes, which happens however the hunt ends, even by SIGKILL.
_RIVAL = """
import os, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0))).start()
os.write(1, b".")
while True: pass
"""

POLL_SECONDS = 0.1
TEARDOWN_SECONDS = 2.0  # between an interrupt and the end of the whole tree
OUTPUT_BYTES = 50_000


def is_overloaded() -> bool:
    """Whether, over the last minute, more processes wanted to run than there are processors."""
    return psutil.getloadavg()[0] > (os.cpu_count() or 1)


@contextlib.contextmanager
def cpu_load() -> Iterator[None]:
    """A process that is started within the block shares its processor with the rivals."""
    with contextlib.ExitStack() as stack:
        pinned = stack.enter_context(_on_one_processor())
        count = RIVALS if pinned else min(RIVALS * (os.cpu_count() or 1), MOST_RIVALS)
        rivals = []
        for _ in range(count):
            # A session each, since Linux may share a processor out between sessions first.
            rival = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _RIVAL],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
            rivals.append(stack.enter_context(rival))
            stack.callback(rival.kill)
        for rival in rivals:
            if rival.stdout:
                rival.stdout.read(1)
        yield


@contextlib.contextmanager
def _on_one_processor() -> Iterator[bool]:
    """Pins this process, so that its children inherit the pin. macOS has no such thing."""
    us = psutil.Process()
    try:
        allowed = us.cpu_affinity() or []
        us.cpu_affinity(allowed[-1:])
    except (AttributeError, OSError, psutil.Error):
        allowed = []
    try:
        yield bool(allowed)
    finally:
        if allowed:
            us.cpu_affinity(allowed)


@dataclass(frozen=True)
class Ended:
    code: int | None  # None if it was ended for being stuck
    output: str  # its end, unless the `whole` was asked for


def launch(
    command: Sequence[str],
    environ: Mapping[str, str],
    recipe: Recipe,
    clock: TimeBudget,
    is_stuck: Callable[[], bool],
    *,
    whole: bool = False,
) -> Ended:
    """Raises `OutOfTimeError` once the clock is up. Either way, nothing that it started is left running."""
    if clock.is_up:
        raise OutOfTimeError
    _, uncached = runners.without_caches((), environ)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        output = stack.enter_context(tempfile.TemporaryFile())
        # An installed pytest-flakeboard must not report experiments as natural runs.
        changed = {**environ, **uncached, **environments.variables(recipe), SWITCH: "0"}
        if EnvironmentChange.CLEAN_HOME in recipe.environment:
            changed |= environments.empty_home(environ, folder)
        with cpu_load() if recipe.load else contextlib.nullcontext():
            process = stack.enter_context(Process(command, changed, output=output))
            while (code := process.wait(POLL_SECONDS)) is None and not clock.is_up and not is_stuck():
                pass
        if code is None:
            out_of_time = clock.is_up
            _interrupt(process)
            if out_of_time:
                raise OutOfTimeError
        output.seek(0 if whole else max(0, output.seek(0, os.SEEK_END) - OUTPUT_BYTES))
        return Ended(code, output.read().decode(errors="replace"))


def _interrupt(process: Process) -> None:
    """Gives the runner a moment to tear its fixtures down and to say where it was."""
    if os.name != "nt":
        process.send_signal(signal.SIGINT)
        process.wait(TEARDOWN_SECONDS)
