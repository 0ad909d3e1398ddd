"""Starts one process under a recipe's load and environment, and sees to it that it ends."""

import contextlib
import os
import signal
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from flakeboard.domain import runners
from flakeboard.domain.hunts.adapter import OutOfTimeError
from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe
from flakeboard.probe.reporting.config import SWITCH
from flakeboard.runner.hunt import environments
from flakeboard.runner.hunt.clock import Clock
from flakeboard.runner.hunt.load import cpu_load
from flakeboard.runner.process import Process

POLL_SECONDS = 0.1
TEARDOWN_SECONDS = 2.0  # between an interrupt and the end of the whole tree
OUTPUT_BYTES = 50_000


@dataclass(frozen=True)
class Ended:
    code: int | None  # None if it was ended for being stuck
    output: str  # its end, unless the `whole` was asked for


def launch(
    command: Sequence[str],
    environ: Mapping[str, str],
    recipe: Recipe,
    clock: Clock,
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
