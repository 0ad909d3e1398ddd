import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from flakeboard.probe.reporting import machine
from flakeboard.runner.process import Process
from tests.support.checkouts import laptop, write
from tests.support.forking import FLAKEBOARD

pytestmark = pytest.mark.skipif(os.name == "nt", reason="process groups and signals are POSIX's")

# Names each signal that it gets, and ends at SIGUSR1.
LISTENER = """
import signal
heard = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print("ready", flush=True)
while (number := signal.sigwait(heard)) != signal.SIGUSR1:
    print(number.name, flush=True)
print("done", *sorted(signal.sigpending()), flush=True)
raise SystemExit(5)
"""
WAITING = """
import signal
def test_first(): pass
def test_waits():
    print("ready", flush=True)
    signal.pause()
"""


@contextlib.contextmanager
def started(tmp_path, receiver, *arguments):
    def as_from_a_terminal():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        [*FLAKEBOARD, "run", *arguments],
        cwd=tmp_path,
        env=laptop(tmp_path, receiver.url),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=as_from_a_terminal,
    ) as wrapper:
        try:
            assert any("ready" in line for line in wrapper.stdout)
            yield wrapper
        finally:
            if wrapper.poll() is None:
                os.killpg(wrapper.pid, signal.SIGKILL)


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the wrapper", "to the group"])
@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name
)
def test_a_signal_reaches_the_command_exactly_once(tmp_path, receiver, send, number):
    with started(tmp_path, receiver, "--", sys.executable, "-c", LISTENER) as wrapper:
        send(wrapper.pid, number)
        assert wrapper.stdout.readline() == f"{number.name}\n"
        wrapper.send_signal(signal.SIGUSR1)
        assert (wrapper.stdout.read(), wrapper.wait()) == ("done\n", 5)


def test_a_cancelled_series_stops_uploads_what_ran_and_blames_no_test(tmp_path, receiver):
    write(tmp_path, {"test_wait.py": WAITING})
    with started(tmp_path, receiver, "--repeat=3", "--", sys.executable, "-m", "pytest", "-s") as wrapper:
        wrapper.terminate()
        assert wrapper.wait() == -signal.SIGTERM
    [sent] = receiver.uploads
    assert 'name="test_first"' in sent.text
    assert "<error" not in sent.text


DAEMON = "import os, signal; os.setsid(); print(os.getpid(), flush=True); signal.pause()"
STUBBORN = (
    "import os, signal; signal.signal(15, signal.SIG_IGN); print(os.getpid(), flush=True); signal.pause()"
)


def test_ending_a_tree_ends_its_orphans_and_daemons_and_no_bystander():
    script = '"$0" -c "$1" & env -i "$0" -c "$2" &'
    reading, writing = os.pipe()
    with (
        open(reading) as pids,
        open(writing, "wb") as output,
        Process(["sh", "-c", script, sys.executable, DAEMON, STUBBORN], os.environ, output=output) as tree,
        Process(["sleep", "600"], os.environ, output=subprocess.DEVNULL) as bystander,
    ):
        left = [psutil.Process(int(pids.readline())) for _ in range(2)]
        assert tree.wait() == 0
        tree.end_tree(grace=0.1)
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                assert process.status() == psutil.STATUS_ZOMBIE
        assert bystander.wait(0) is None
    assert bystander.wait() == -signal.SIGTERM


@pytest.mark.parametrize(
    ("busy", "total", "ours", "load"), [(8, 10, 3, 0.5), (3, 10, 3.1, 0), (0.1, 0.1, 0, None)]
)
def test_load_is_the_share_that_others_took(monkeypatch, busy, total, ours, load):
    monkeypatch.setattr(machine, "own_cpu_seconds", iter([1, 1 + ours]).__next__)
    assert machine.LoadMeter(iter([(100, 200), (100 + busy, 200 + total)]).__next__).read() == load
