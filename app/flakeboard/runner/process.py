"""A command that we started, and every process that it started in turn."""

import contextlib
import os
import shutil
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import IO, Self

import psutil

from flakeboard.domain.errors import InvalidError

# Inherited by everything that the command starts, so that a daemon is still known once its parent has gone.
_MARK = "FLAKEBOARD_PROCESS_TREE"
GRACE_SECONDS = 3.0


class NotStartedError(InvalidError):
    """`code` is the exit code that a shell would give."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Process:
    """Starts at once. As a context manager, it ends the whole tree on the way out.

    With no `output` it shares our terminal and process group, as if the user had typed it. With one, it
    writes both streams there, reads nothing, and is out of reach of the terminal's Ctrl-C.
    """

    def __init__(
        self,
        command: Sequence[str],
        environ: Mapping[str, str],
        folder: Path | None = None,
        output: IO[bytes] | int | None = None,
    ) -> None:
        self._mark = uuid.uuid4().hex
        self._apart = output is not None
        # Windows finds npm.cmd for `npm` only through a shell or `which`.
        program = shutil.which(command[0], path=environ.get("PATH")) if os.name == "nt" else None
        try:
            self._child = subprocess.Popen(
                [program or command[0], *command[1:]],
                cwd=folder,
                env={**environ, _MARK: f"{environ.get(_MARK, '')} {self._mark}".strip()},
                stdin=subprocess.DEVNULL if self._apart else None,
                stdout=output,
                stderr=output,
                start_new_session=self._apart,
                close_fds=self._apart,  # make's job server and `3>file` reach the command
            )
        except FileNotFoundError:
            raise NotStartedError(f"{command[0]}: command not found. Check its name and PATH.", 127) from None
        except OSError as error:
            raise NotStartedError(f"{command[0]} cannot be run: {error.strerror}.", 126) from None
        self._root = psutil.Process(self._child.pid)
        self._born = psutil.Process().create_time()  # a process older than this one is not its descendant

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit code, negative for a signal, or None if the command is still running."""
        try:
            return self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            return None

    def cpu_seconds(self) -> float:
        """What it and its descendants have used so far. Only once it has ended does that count as ours."""
        seconds = 0.0
        with contextlib.suppress(psutil.Error):
            for member in (self._root, *self._root.children(recursive=True)):
                with contextlib.suppress(psutil.Error):
                    seconds += sum(member.cpu_times()[:4])
        return seconds

    def send_signal(self, number: int) -> None:
        """To the command alone, which is responsible for its children."""
        self._child.send_signal(number)

    def end_tree(self, grace: float = GRACE_SECONDS) -> None:
        """Asks each process of the tree to end, and kills those that are still there after `grace`."""
        members = self._members(set())
        for member in members:
            with contextlib.suppress(psutil.Error):
                member.terminate()
        _await_end(members, grace)
        # A process may start another while it is being ended.
        for _ in range(5):
            members = self._members(members)
            for member in members:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            if not members:
                break
            _await_end(members, 1.0)
        self._child.poll()

    def _members(self, known: set[psutil.Process]) -> set[psutil.Process]:
        """psutil tells a process from a later one with the same id, so no unrelated process is signalled."""
        members = {self._root, *known, *filter(self._is_ours, psutil.process_iter())}
        for member in list(members):
            with contextlib.suppress(psutil.Error):
                members.update(member.children(recursive=True))
        return set(filter(_is_alive, members))

    def _is_ours(self, process: psutil.Process) -> bool:
        try:
            if process.create_time() < self._born:
                return False
            if self._apart and hasattr(os, "getsid") and os.getsid(process.pid) == self._root.pid:
                # The id of a session is free for another only once both it and its leader have gone.
                return self._root.is_running() or not psutil.pid_exists(self._root.pid)
            return self._mark in process.environ().get(_MARK, "")
        except (psutil.Error, OSError):
            return False

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.end_tree()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _await_end(members: set[psutil.Process], seconds: float) -> None:
    # psutil.wait_procs would reap the command and lose its exit code.
    deadline = time.monotonic() + seconds
    while any(map(_is_alive, members)) and time.monotonic() < deadline:
        time.sleep(0.01)
