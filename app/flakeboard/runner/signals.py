"""Lets a command get each signal as it would with no wrapper around it: at once, and only once."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from types import FrameType

from flakeboard.runner.process import Process

_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_OTHER = ("SIGUSR1", "SIGUSR2")
_WITNESS_SECONDS = 0.2


class Relay:
    """Passes signals on to `process`. `ending` is the first one that asked us to stop.

    The command shares our process group, so that it can use the terminal. A signal to the whole group, such
    as Ctrl-C, has thus reached it already, and a second one would break off its teardown. To tell the two
    cases apart, an idle witness sits in the group: if the signal ended the witness too, it went to all.
    """

    def __init__(self) -> None:
        self.ending: int | None = None
        self._process: Process | None = None
        self._witness = _start_witness()
        self._witnessed: set[int] = set()  # signals need not be handled in the order that they came

    def follow(self, process: Process) -> None:
        self._process = process
        if self.ending:  # it came while the command was being started
            process.send_signal(signal.SIGTERM)

    def handle(self, number: int, _frame: FrameType | None) -> None:
        if self.ending is None and signal.Signals(number).name in _ENDING:
            self.ending = number
        # On Windows, the console gives its events to every process attached to it.
        if os.name != "nt" and not self._went_to_all(number) and self._process:
            self._process.send_signal(number)

    def _went_to_all(self, number: int) -> bool:
        if witness := self._witness:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._witnessed.add(-witness.wait(_WITNESS_SECONDS))
                self.dismiss_witness()
                self._witness = _start_witness()
        seen = number in self._witnessed
        self._witnessed.discard(number)
        return seen

    def dismiss_witness(self) -> None:
        witness, self._witness = self._witness, None
        if witness:
            with witness:
                witness.kill()


def _start_witness() -> subprocess.Popen[bytes] | None:
    """It reads from a pipe that only we hold, so it cannot outlive us."""
    cat = shutil.which("cat") or shutil.which("cat", path=os.defpath)
    if os.name == "nt" or not cat:
        return None
    # In the root folder, so that SIGQUIT leaves no core file in the checkout.
    return subprocess.Popen([cat], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd="/")


@contextlib.contextmanager
def relaying() -> Iterator[Relay]:
    relay = Relay()
    numbers = [getattr(signal, name) for name in _ENDING + _OTHER if hasattr(signal, name)]
    # What nohup or the shell has us ignore, the command inherits as ignored.
    before = {n: signal.signal(n, relay.handle) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield relay
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        relay.dismiss_witness()


@contextlib.contextmanager
def deferring(on_signal: Callable[[int], None]) -> Iterator[None]:
    """Within the block, a request to terminate goes to `on_signal` and does not end the process."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {n: signal.signal(n, lambda number, _frame: on_signal(number)) for n in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def exit_like(code: int) -> None:
    """Ends this process as the command ended. A shell stops a loop only for a real death by SIGINT."""
    if code < 0 and os.name != "nt":
        if -code in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(-code, signal.SIG_DFL)
            signal.raise_signal(-code)
        code = 128 - code
    raise SystemExit(code)
