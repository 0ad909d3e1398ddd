"""The hooks that write each finished attempt to the report, in the one process that sees them all."""

from __future__ import annotations

import os
import socket
import sys
import time
from collections.abc import Generator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import pytest

from .attempts import STAMP, Attempt
from .gaps import Gaps
from .report import ReportFile

_RUNTIME = "{}{}.{}".format(sys.implementation.name.replace("cpython", "python"), *sys.version_info)


def _worker_of(report: object) -> str | None:
    gateway = getattr(getattr(report, "node", None), "gateway", None)
    return getattr(gateway, "id", None)


class Reporter:
    def __init__(self, config: pytest.Config, folder: Path, seed: str | None, gaps: Gaps) -> None:
        has_junit = config.pluginmanager.has_plugin("junitxml")
        suite = {
            "name": config.getini("junit_suite_name") if has_junit else "pytest",
            "flakeboard": 1,
            "hostname": socket.gethostname(),
            "timestamp": datetime.now(timezone.utc).astimezone().isoformat(),
            "seed": seed,
        }
        self._prefix = config.getoption("junitprefix", None)
        self._is_distributed = config.pluginmanager.has_plugin("dsession")
        self._gaps = gaps
        self._open: dict[str | None, Attempt] = {}  # by worker
        self._latest: dict[str | None, Attempt] = {}  # likewise, even if it is finished
        self._failed_collectors: set[str] = set()
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"pytest-{time.time_ns()}-{os.getpid()}.xml"
        self._file = ReportFile(self.path, suite, self._prefix)
        self._save()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and report.nodeid not in self._failed_collectors:
            self._failed_collectors.add(report.nodeid)  # every xdist worker reports the same one
            with self._gaps:
                collection_error = Attempt(report.nodeid, None, 0)
                collection_error.add(report)
                self._file.add(collection_error)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        # xdist itself reports the test that a worker died in.
        if not self._is_distributed:
            self._save(running=nodeid, prefix=self._prefix)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        with self._gaps:
            worker = _worker_of(report)
            stamp = getattr(report, STAMP, {})
            self._gaps.codes.update(stamp.get("gaps", ()))
            retry = max(stamp.get("retry", 0), getattr(report, "rerun", 0))
            attempt = self._open.get(worker)
            if attempt is None or attempt.nodeid != report.nodeid or (stamp and attempt.retry != retry):
                self._finish(worker)
                attempt = Attempt(report.nodeid, worker, retry, self._latest.get(worker))
                self._open[worker] = self._latest[worker] = attempt
            attempt.add(report)
            if report.when not in ("setup", "call"):
                self._finish(worker)
                if self._is_distributed:  # otherwise the next test's start saves it
                    self._save()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        yield
        self._save()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        yield
        with self._gaps:
            self.end(session.exitstatus, stopped=bool(session.shouldstop or session.shouldfail))

    def end(self, status: int, *, stopped: bool = False) -> None:
        for worker in list(self._open):
            self._finish(worker)
        self._save(complete=status in (0, 1, 5) and not stopped, exit_status=int(status))

    def close(self) -> None:
        self._file.close()

    def _finish(self, worker: str | None) -> None:
        attempt = self._open.pop(worker, None)
        if attempt is not None and attempt.has_outcome:
            self._file.add(attempt)

    def _save(self, **facts: object) -> None:
        with self._gaps:
            self._file.save(
                {"complete": False, "runtime": _RUNTIME, "unseen": sorted(self._gaps.codes), **facts}
            )
