"""Real `flakeboard` processes that start at once, as forks of one that has imported everything.

A new interpreter takes half a second for a command, and four for a server and its templates. Tests of
starting up, of what is imported, of workers, and of signals and terminals start `FLAKEBOARD` instead.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace

import flakeboard.services.workers  # noqa: F401 - first, since it chooses a preload of its own

FLAKEBOARD = [sys.executable, "-m", "flakeboard"]
_PRELOADED = "tests.support.preloaded"
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, _PRELOADED])
_starting = threading.Lock()


class Forked:
    """As much of `subprocess.Popen` as the tests use. Its streams are pipes of text, unless given a file."""

    def __init__(self, arguments, *, cwd, env, stderr=None):
        (far_in, near_in), (near_out, far_out), (near_error, far_error) = os.pipe(), os.pipe(), os.pipe()
        if stderr:
            os.dup2(stderr.fileno(), far_error, inheritable=False)
        self.stdin, self.stdout, self.stderr = open(near_in, "w"), open(near_out), open(near_error)  # noqa: SIM115
        streams = [Connection(end) for end in (far_in, far_out, far_error)]  # which can be handed to a fork
        with _starting:
            with chdir(Path(__file__).parents[2]):  # where a new fork server finds the tests
                forkserver.ensure_running()
            key = vars(forkserver._forkserver).get("_forkserver_authkey")  # from Python 3.14
            self._process = _CONTEXT.Process(target=_run, args=(arguments, cwd, dict(env), streams, key))
            self._process.start()
        for stream in streams:
            stream.close()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    @property
    def returncode(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in (self.stdin, self.stdout, self.stderr):
            stream.close()
        self.wait()


def run_flakeboard(arguments, *, cwd, env, typed="", timeout=120):
    """Like `subprocess.run`, with the output captured as text."""
    if any(
        name.startswith("PYTHON") and name != "PYTHONPATH" for name, _ in env.items() - os.environ.items()
    ):
        options = {"input": typed, "capture_output": True, "text": True, "timeout": timeout}
        return subprocess.run([*FLAKEBOARD, *arguments], cwd=cwd, env=env, **options)  # read at start-up
    with Forked(arguments, cwd=cwd, env=env) as process, ThreadPoolExecutor() as pool:
        output = [pool.submit(stream.read) for stream in (process.stdout, process.stderr)]
        try:
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(typed)
            assert process.wait(timeout) is not None, f"`flakeboard {arguments[0]}` did not end"
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, *(each.result() for each in output))


class _Worker(_CONTEXT.Process):
    """A forked server's worker. It comes from the fork server too, and logs where its server does."""

    def start(self):
        with Connection(os.dup(2)) as self._log:
            super().start()

    def run(self):
        os.dup2(self._log.fileno(), 2)
        super().run()


def _run(arguments, cwd, env, streams, fork_server_key):
    from flakeboard.cli import main

    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin, sys.stdout = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
    assert _PRELOADED in sys.modules, f"The fork server could not import {_PRELOADED}."
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    sys.argv = ["flakeboard", *arguments]
    forkserver._forkserver.ensure_running = lambda: None  # it is this process's parent
    forkserver._forkserver._forkserver_authkey = fork_server_key
    multiprocessing.get_context = lambda method: SimpleNamespace(Process=_Worker)
    main(prog_name="flakeboard")
