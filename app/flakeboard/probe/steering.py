"""The pytest plugin with which a hunt chooses what runs, in which order, and learns how it ended.

It is copied into the user's pytest as a module of its own, so it imports nothing of ours. A plan comes in as
a JSON file, and events go out as lines of JSON, each as it happens, so that they survive a kill.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

PLAN_VARIABLE = "FLAKEBOARD_HUNT_PLAN"
_LONGEST_MESSAGE = 2000

# Options of pytest and its plugins that would split, cut short, retry or halt a run.
_OVERRIDES: dict[str, object] = {
    "numprocesses": 0,
    "distload": False,
    "looponfail": False,
    "maxfail": 0,
    "lf": False,
    "failedfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "usepdb": False,
    "reruns": 0,
    "force_reruns": 0,
    "force_flaky": False,
    "retries": 0,
}


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Iterator[None]:
    # Taken out, so that a pytest started by a test is left alone.
    path = os.environ.pop(PLAN_VARIABLE, None)
    if path:
        plan = json.loads(Path(path).read_text(encoding="utf-8"))
        config.option.xmlpath = None  # the user's report of a real run is not ours to overwrite
        config.option.htmlpath = None
        getattr(config.known_args_namespace, "cov_report", {}).clear()  # pytest-cov holds this very dict
        plugin = {"collect": CollectionReporter, "steer": Steering, "watch": EventLog}[plan["mode"]](
            plan, config
        )
        config.pluginmanager.register(plugin, "flakeboard-hunt")
    yield


class EventLog:
    """Reports what runs, and leaves the choice and the order alone."""

    def __init__(self, plan: dict[str, Any], config: pytest.Config) -> None:
        self.plan = plan
        self._reports: list[pytest.TestReport] = []
        # Held from the start, since a polluter may well leave the clock or the file system patched.
        self.clock, self._write, self._encode = time.perf_counter, os.write, json.JSONEncoder().encode
        self._events = os.open(plan["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.last_outcome: str | None = None

    def tell(self, event: str, **facts: object) -> None:
        line = (self._encode({"event": event, **facts}) + "\n").encode()
        while line:
            line = line[self._write(self._events, line) :]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.tell("uncollected", id=report.nodeid, outcome=report.outcome, message=_message(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        self._reports = []
        self.tell("start", id=item.nodeid)
        began = self.clock()
        ended: Any = yield
        if ended.excinfo:  # an interrupt, or pytest.exit()
            return
        # Rerun plugins rename a failed attempt's outcome.
        failed = [report for report in self._reports if report.outcome not in ("passed", "skipped")]
        skipped = [report for report in self._reports if report.skipped and not hasattr(report, "context")]
        self.last_outcome = "failed" if failed else "skipped" if skipped else "passed"
        message = _message((failed or skipped)[0]) if failed or skipped else ""
        seconds = self.clock() - began
        self.tell("end", id=item.nodeid, outcome=self.last_outcome, seconds=seconds, message=message)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        """Sees the attempts that a rerun plugin never logs."""
        made = yield
        if not made.excinfo:
            self._reports.append(made.get_result())

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Sees the attempts that ran in a forked child."""
        self._reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.tell("finish")


class _InControl(EventLog):
    def __init__(self, plan: dict[str, Any], config: pytest.Config) -> None:
        super().__init__(plan, config)
        self.collected: dict[str, pytest.Item] = {}  # whatever -k, -m or a plugin does with them later
        self.overridden = [name for name in _OVERRIDES if getattr(config.option, name, None)]
        for name, value in _OVERRIDES.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Iterator[None]:
        everything = list(items)
        yield
        # Some plugins rename tests.
        self.collected = {item.nodeid: item for item in [*everything, *items]}


class CollectionReporter(_InControl):
    """Lists what the command would run, and runs none of it."""

    def __init__(self, plan: dict[str, Any], config: pytest.Config) -> None:
        super().__init__(plan, config)
        self._files: dict[str, str] = {}

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package):
            self._files[collector.nodeid] = str(collector.path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        config = session.config
        self.tell(
            "collect",
            collected=list(self.collected),
            selected=[item.nodeid for item in session.items],
            files=self._files,
            folder=str(config.invocation_params.dir),
            root=str(config.rootpath),
            paths=config.option.file_or_dir or [],
            overridden=self.overridden,
            options=list(vars(config.option)),
        )
        return True


class Steering(_InControl):
    """Imports only the plan's files and runs exactly its order, in a loop that nothing can shuffle."""

    def __init__(self, plan: dict[str, Any], config: pytest.Config) -> None:
        super().__init__(plan, config)
        self._files = {Path(file) for file in plan["files"]}
        self._wanted = self._files.union(*(file.parents for file in self._files))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """pytest never ignores a file that the command names, so such a file has to go from the command."""
        config = session.config

        def is_wanted(argument: str) -> bool:
            path = Path(os.path.abspath(config.invocation_params.dir / argument.partition("::")[0]))
            return path in self._wanted or not path.exists()

        config.args[:] = filter(is_wanted, config.args)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        # pytest 7 reaches a package through its __init__.py.
        path = collection_path.parent if collection_path.name == "__init__.py" else collection_path
        return None if path in self._wanted else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.plan["test"] not in self.collected:
            return True
        test = self.collected[self.plan["test"]]
        order = [self.collected[name] for name in self.plan["before"] if name in self.collected]
        session.items[:] = order = [*order, test]
        session.testscollected = len(order)
        for node in {node for item in order for node in item.listchain()}:
            node.own_markers[:] = [mark for mark in node.own_markers if mark.name != "flaky"]

        began, place = self.clock(), 0
        while place < len(order):
            if self.plan["allowance"] is not None and self.clock() - began > self.plan["allowance"]:
                del order[place + 1 : -1]
            item, place = order[place], place + 1
            following: Any = order[place] if place < len(order) else None
            # Told that the same test comes next, pytest would not tear its fixtures down.
            nextitem = item.parent if following is item else following
            item.ihook.pytest_runtest_protocol(item=item, nextitem=nextitem)
            if item is test and self.last_outcome == self.plan["until"]:
                break
        return True


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message)[:_LONGEST_MESSAGE] if crash else report.longreprtext[-_LONGEST_MESSAGE:]
