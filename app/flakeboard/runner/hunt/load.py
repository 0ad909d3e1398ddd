"""Makes the test compete for a processor, without taking the whole machine."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

import psutil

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
