"""The hooks that mark off each attempt, and send what it did along with pytest's own reports.

Riding on the reports takes a record from an xdist worker or a forked test to the process that writes it.
"""

from __future__ import annotations

from collections.abc import Generator
from functools import partial
from typing import Any

import pytest

from .assertions import AssertionCounter
from .attempts import STAMP, TRACE, describe_failure
from .gaps import Gaps
from .observation import Observer

Wrapper = Generator[None, Any, None]


def _fixtures_of(item: pytest.Item) -> list[object]:
    """The public `fixturenames` cannot tell namesakes apart, and omits fixtures asked for at run time."""
    return list(getattr(getattr(item, "_request", None), "_fixture_defs", {}).values())


class Recorder:
    def __init__(self, gaps: Gaps, counter: AssertionCounter | None) -> None:
        self.observer: Observer | None = None
        self._gaps = gaps
        self._counter = counter
        self._item: pytest.Item | None = None
        self._stamp: dict[str, Any] = {}  # one for all the reports of an attempt, filled in as it ends

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Wrapper:
        yield
        self._item, self._stamp = None, {}

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        self._item, self._stamp = item, {"retry": self._stamp.get("retry", -1) + 1}
        with self._gaps:
            if self.observer:
                self.observer.begin_attempt()
        self._resume()
        yield
        self._pause()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        self._resume()
        yield
        self._pause()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        self._resume()
        yield
        self._pause()
        with self._gaps:
            if self.observer and "observed" not in self._stamp:
                record, checks = self.observer.end_attempt(_fixtures_of(item))
                self._stamp["observed"] = record
                if self._counter and self._counter.covers(item):
                    self._stamp["assertions"] = checks
        if self._gaps.codes:
            self._stamp["gaps"] = sorted(self._gaps.codes)

    def _resume(self) -> None:
        if self.observer:
            self.observer.resume()

    def _pause(self) -> None:
        if self.observer:
            self.observer.pause()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if self.observer is None or fixturedef.scope == "function":
            yield
            return
        # Finalizers run last first, so these two enclose the fixture's own.
        with self._gaps:
            fixturedef.addfinalizer(partial(self._leave_fixture, fixturedef, is_setup=False))
        self._enter_fixture()
        yield
        self._leave_fixture(fixturedef, is_setup=True)
        with self._gaps:
            fixturedef.addfinalizer(self._enter_fixture)

    def _enter_fixture(self) -> None:
        with self._gaps:
            if self.observer:
                self.observer.begin_fixture()

    def _leave_fixture(self, fixture: object, *, is_setup: bool) -> None:
        with self._gaps:
            if self.observer:
                self.observer.end_fixture(fixture, is_setup=is_setup)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        outcome = yield
        with self._gaps:
            if outcome.excinfo is None:
                report = outcome.get_result()
                setattr(report, STAMP, self._stamp)
                if report.failed and call.excinfo and item.config.getoption("tbstyle", "") in ("no", "line"):
                    # These styles leave out the source, which tells one assertion from another.
                    # Only the base class's method takes a style.
                    setattr(report, TRACE, str(pytest.Item.repr_failure(item, call.excinfo, "short")))
                if report.failed and self._item and self._item.config.pluginmanager.has_plugin("flaky"):
                    # That plugin never logs the failure of an attempt that it retries.
                    self._stamp.setdefault("unlogged", describe_failure(report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Some plugins make reports of their own, or reuse the first attempt's for the last.
        if self._item is not None and report.nodeid == self._item.nodeid:
            setattr(report, STAMP, self._stamp)
