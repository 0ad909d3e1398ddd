"""A pytest plugin for `run --gate`: it notes what, besides its tests, made a session fail.

pytest exits 1 for a failed test, and as well for a plugin that fails the session, as a coverage threshold
does. This file is copied beside the probe, and writes there.
"""

from __future__ import annotations

import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest


def pytest_sessionstart(session: pytest.Session) -> None:
    if not hasattr(session.config, "workerinput"):
        session.config.pluginmanager.register(Witness(session))


class Witness:
    def __init__(self, session: pytest.Session) -> None:
        self._session = session
        self._failed_by_tests = 0

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self) -> Generator[None, Any, None]:
        before = self._session.testsfailed
        yield
        self._failed_by_tests += self._session.testsfailed - before

    pytest_collectreport = pytest_runtest_logreport

    def pytest_keyboard_interrupt(self) -> None:
        """pytest.exit() comes here too, and may choose 1 as its code."""
        _note("stopped")

    def pytest_unconfigure(self) -> None:
        if self._session.testsfailed > self._failed_by_tests:
            _note("plugin")


def _note(what: str) -> None:
    (Path(__file__).parent / f"{time.time_ns()}.{what}.witnessed").touch()
