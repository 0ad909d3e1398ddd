"""Notices that a command, in any language, uses a server that was listening before the hunt began.

It reads the system's table of TCP connections. One that has closed stays there for a while but no longer
names its process, so such connections count only if they come with every run and stop between runs.
"""

import contextlib
import time
from collections.abc import Iterator

import psutil

from flakeboard.probe.observer.surroundings import listening_ports

WATCHED_RUNS = 4  # reading the table is too slow to do in all
QUIET_SECONDS = 1.0, 3.0  # the shortest and the longest wait for other programs' connections

_Connections = dict[
    tuple[int, int], int | None
]  # by the server's and the client's port: the client's process


class ServerWatch:
    def __init__(self) -> None:
        self._listening = set(listening_ports() or ())
        self._certain: set[int] = set()
        self._by_run: list[set[int]] = []
        self._longest = 0.0
        self._before: _Connections | None = None
        self._during: _Connections = {}

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Around one run, during which `look` is called now and then."""
        if not self._listening or len(self._by_run) >= WATCHED_RUNS:
            yield
            return
        began = time.monotonic()
        self._before, self._during = self._connections(), {}
        try:
            yield
            self._by_run.append(self._newly_used())
            self._longest = max(self._longest, time.monotonic() - began)
        finally:
            self._before = None

    def look(self) -> None:
        if self._before is None:
            return
        ours = {child.pid for child in psutil.Process().children(recursive=True)}
        for ports, process in self._connections().items():
            if process in ours:
                self._certain.add(ports[0])
            if ports not in self._before:
                self._during[ports] = process or self._during.get(ports)

    def used(self) -> tuple[str, ...]:
        likely = set.intersection(*self._by_run) - self._certain if len(self._by_run) > 1 else set()
        if likely:
            self._before, self._during = self._connections(), {}
            time.sleep(min(max(self._longest, QUIET_SECONDS[0]), QUIET_SECONDS[1]))
            likely -= self._newly_used()
            self._before = None
        return tuple(f"localhost:{port}" for port in sorted(self._certain | likely))

    def _newly_used(self) -> set[int]:
        """By a process that may be ours."""
        self.look()
        return {server for (server, _), process in self._during.items() if process is None}

    def _connections(self) -> _Connections:
        try:
            rows = [(row.laddr, row.raddr, row.pid) for row in psutil.net_connections("tcp")]
        except psutil.AccessDenied:  # macOS shows only one's own processes
            rows = []
            for child in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    rows += [(row.laddr, row.raddr, child.pid) for row in child.net_connections("tcp")]
        found: _Connections = {}
        for here, there, process in rows:
            if not (here and there and (here.ip == there.ip or there.ip.startswith("127."))):
                continue
            if there.port in self._listening:
                found[there.port, here.port] = process
            elif here.port in self._listening:  # the server's end, which may be all that is left
                found.setdefault((here.port, there.port), None)
        return found
