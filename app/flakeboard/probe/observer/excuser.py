"""Under `run --gate`, lets pytest end as if its failures had passed, once a quarantine excuses them all.

It asks as the last test ends, and takes the failures off pytest's count. pytest and its plugins then work out
the exit code as they always do, so a coverage threshold or too many warnings still fail the session.

The question is a file beside the report. `flakeboard run` answers by renaming it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Generator
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import pytest

from .real import Real
from .reporter import Reporter
from .startup import BLOCKER, EXCUSED, QUESTION

_LONGEST_WAIT_SECONDS = 600  # in case `flakeboard run` has been killed
_POLL_SECONDS = 0.02


class Excuser:
    def __init__(self, session: pytest.Session, reporter: Reporter) -> None:
        self._session = session
        self._reporter = reporter
        self._process = Real.getpid()
        self._counted = 0  # the part of `session.testsfailed` that is due to tests
        self._failed: set[str] = set()
        self._failing: set[str] = set()  # failed, and not yet torn down
        self._blocked = False
        self._excused = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, Any, None]:
        before = self._session.testsfailed
        yield
        self._counted += self._session.testsfailed - before
        if report.failed:
            # A signature tells only of the first failure. A mere sum of failed subtests has no crash.
            is_own = report.when == "teardown" or hasattr(report.longrepr, "reprcrash")
            if is_own and report.nodeid in self._failing:
                self._block("a teardown or a later part of the test failed too")
            self._failed.add(report.nodeid)
            self._failing.add(report.nodeid)
        if report.when == "teardown":
            self._failing.discard(report.nodeid)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        """Innermost, since pytest-cov's own wrapper looks at the count."""
        outcome = yield
        if not self._counted or Real.getpid() != self._process:
            return
        if outcome.excinfo or session.shouldstop or session.shouldfail:
            self._block("pytest stopped before its last test, as -x, --maxfail or pytest.exit() makes it")
        if not self._blocked:
            with contextlib.suppress(Exception):
                self._reporter.end(pytest.ExitCode.TESTS_FAILED)
                self._excused = _ask(self._reporter.path, len(self._failed))
        if self._excused:
            session.testsfailed -= self._counted

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._excused:
            failures = "the failure" if len(self._failed) == 1 else f"all {len(self._failed):,} failures"
            terminalreporter.write_sep("-", f"flakeboard: quarantine excuses {failures}", yellow=True)

    def _block(self, why: str) -> None:
        self._blocked = True
        with contextlib.suppress(OSError):
            self._reporter.path.with_suffix(BLOCKER).write_text(why, "utf-8")


def _ask(report: Path, failed_tests: int) -> bool:
    question, draft = report.with_suffix(QUESTION), report.with_suffix(".draft")
    draft.write_text(str(failed_tests), "ascii")
    draft.rename(question)
    deadline = monotonic() + _LONGEST_WAIT_SECONDS
    try:
        while question.exists() and monotonic() < deadline:
            sleep(_POLL_SECONDS)
    finally:
        question.unlink(missing_ok=True)  # a late answer then fails, so both sides agree
    return report.with_suffix(EXCUSED).exists()
