"""Lets a command get each signal as it would with no wrapper around it: at once, and only once."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence

from flakeboard.runner.process import Process

_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_OTHER = ("SIGUSR1", "SIGUSR2")
_CANARY_SECONDS = 0.2


class Relay:
    """Passes signals on to `process`. `ending` is the first one that asked us to stop.

    The command shares our process group, so that it can use the terminal. A signal to the whole group, such
    as Ctrl-C, has thus reached it already, and a second one would break off its teardown. To tell the two
    cases apart, an idle canary sits in the group: if the signal ended the canary too, it went to all.
    """

    def __init__(self) -> None:
        self.ending: int | None = None
        self.on_ending: Callable[[int], None] | None = None  # told once the command has the signal
        self._process: Process | None = None
        self._canary = _start_canary()
        self._sent_to_all: set[int] = set()  # signals need not be handled in the order that they came

    def follow(self, process: Process) -> None:
        self._process = process
        if self.ending:  # it came while the command was being started
            process.send_signal(signal.SIGTERM)

    def handle(self, number: int) -> None:
        if self.ending is None and signal.Signals(number).name in _ENDING:
            self.ending = number
        # On Windows, the console gives its events to every process attached to it.
        if os.name != "nt" and not self._went_to_all(number) and self._process:
            self._process.send_signal(number)
        if self.on_ending and signal.Signals(number).name in _ENDING:
            self.on_ending(number)

    def _went_to_all(self, number: int) -> bool:
        if canary := self._canary:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._sent_to_all.add(-canary.wait(_CANARY_SECONDS))
                self.dismiss_canary()
                self._canary = _start_canary()
        seen = number in self._sent_to_all
        self._sent_to_all.discard(number)
        return seen

    def dismiss_canary(self) -> None:
        canary, self._canary = self._canary, None
        if canary:
            with canary:
                canary.kill()


def _start_canary() -> subprocess.Popen[bytes] | None:
    """Starts an idle child. It reads from a pipe that only we hold, so it cannot outlive us."""
    cat = shutil.which("cat") or shutil.which("cat", path=os.defpath)
    if os.name == "nt" or not cat:
        return None
    # In the root folder, so that SIGQUIT leaves no core file in the checkout.
    return subprocess.Popen([cat], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd="/")


@contextlib.contextmanager
def handling(names: Sequence[str], on_signal: Callable[[int], None]) -> Iterator[None]:
    """What nohup or the shell has us ignore stays ignored, so that the command inherits it as such."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {n: signal.signal(n, lambda number, _frame: on_signal(number)) for n in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def relaying() -> Iterator[Relay]:
    relay = Relay()
    try:
        with handling(_ENDING + _OTHER, relay.handle):
            yield relay
    finally:
        relay.dismiss_canary()


def deferring(on_signal: Callable[[int], None]) -> contextlib.AbstractContextManager[None]:
    """Within the block, a request to terminate goes to `on_signal` and does not end the process."""
    return handling(("SIGTERM", "SIGHUP"), on_signal)


def exit_like(code: int) -> None:
    """Ends this process as the command ended. A shell stops a loop only for a real death by SIGINT."""
    if code < 0 and os.name != "nt":
        if -code in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(-code, signal.SIG_DFL)
            signal.raise_signal(-code)
        code = 128 - code
    raise SystemExit(code)
