"""Attaches the probe to a pytest session."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from .assertions import AssertionCounter
from .excuser import Excuser
from .gaps import Gaps
from .observation import Observer
from .recorder import Recorder
from .reporter import Reporter
from .shuffle import Shuffler
from .startup import PLUGIN_MODULE, PLUGIN_NAME, observed_roots
from .surroundings import Surroundings, listening_ports, read_surroundings

_SESSION_PLUGIN = "flakeboard-session"
_WORKER_INPUT = "flakeboard_surroundings"
_TEMPORARY_VARIABLES = ("TMPDIR", "TEMP", "TMP", "PYTEST_DEBUG_TEMPROOT")
RUNS_NO_TEST = (
    "help",
    "version",
    "markers",
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
)


class Injected(NamedTuple):
    """What `flakeboard run` or `hunt` asked for, and found before it started the command."""

    folder: str
    seed: str | None
    observe: bool
    gate: bool
    listening: list[int] | None
    started: float
    plugins: list[str]
    tox_overrides: list[str]


def is_observed(config: pytest.Config) -> bool:
    """Whether this session has a probe already, or is itself part of an observed test of the same project."""
    if any(config.pluginmanager.has_plugin(name) for name in (PLUGIN_NAME, PLUGIN_MODULE, _SESSION_PLUGIN)):
        return True
    try:
        roots = observed_roots(os.environ.get("PYTHONPATH", ""))
    except OSError:
        return False
    return any(config.rootpath.is_relative_to(root) for root in roots)


def attach(config: pytest.Config, report_folder: Path, injected: Injected | None = None) -> None:
    """Call it from `pytest_load_initial_conftests`. It never raises: the tests matter more than the probe."""
    with contextlib.suppress(Exception):
        if not config.pluginmanager.has_plugin(_SESSION_PLUGIN):
            config.pluginmanager.register(_Session(config, report_folder, injected), _SESSION_PLUGIN)


class _Session:
    def __init__(self, config: pytest.Config, report_folder: Path, injected: Injected | None) -> None:
        self._report_folder = report_folder
        self._injected = injected
        self._observe = injected is None or injected.observe
        self._gaps = Gaps()
        self._cleanup = contextlib.ExitStack()
        before = (injected.listening, injected.started) if injected else (listening_ports(), time.time())
        self._surroundings = read_surroundings(config.rootpath, *before)
        self._counter = None
        if self._observe:
            with contextlib.suppress(Exception):  # --assert=plain, or a pytest whose insides have changed
                self._counter = AssertionCounter(config, self._surroundings.temporary[0])
        if self._counter is None:
            self._gaps.codes.add("assertions" if self._observe else "off")
        config.add_cleanup(self._close)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        # A worker starts after the conftests have run here, and they may have changed HOME or begun a server.
        node.workerinput[_WORKER_INPUT] = tuple(self._surroundings)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None, Any, None]:
        config = session.config
        seed = self._injected.seed if self._injected else None
        if seed is not None:
            config.pluginmanager.register(Shuffler(seed))
        if not any(config.getoption(name, None) for name in RUNS_NO_TEST):
            if not hasattr(config, "workerinput"):
                with self._gaps:
                    reporter = Reporter(config, self._report_folder, seed, self._gaps)
                    self._cleanup.callback(reporter.close)
                    config.pluginmanager.register(reporter)
                    if self._injected and self._injected.gate:
                        config.pluginmanager.register(Excuser(session, reporter))
            if not config.pluginmanager.has_plugin("dsession"):
                with self._gaps:
                    self._record(config)
        yield

    def _record(self, config: pytest.Config) -> None:
        recorder = Recorder(self._gaps, self._counter)
        config.pluginmanager.register(recorder)
        if self._injected:
            self._hide(self._injected)
        if not self._observe:
            return
        sent = getattr(config, "workerinput", {}).get(_WORKER_INPUT)
        surroundings = Surroundings(*sent) if sent else self._surroundings
        chosen = [config.getoption("basetemp", None), *map(os.environ.get, _TEMPORARY_VARIABLES)]
        temporary = [*surroundings.temporary, *(os.path.abspath(folder) for folder in chosen if folder)]
        observer = Observer(surroundings._replace(temporary=temporary), self._counter, self._gaps)
        self._cleanup.callback(observer.close)
        self._set_list("PYTHONPATH", os.pathsep, add=[observer.folder], remove=[])
        recorder.observer = observer

    def _hide(self, injected: Injected) -> None:
        """A pytest that a test starts, here or in a child, must not be shuffled, altered or reported."""
        self._set_list("PYTHONPATH", os.pathsep, add=[], remove=[injected.folder])
        self._set_list("PYTEST_PLUGINS", ",", add=[], remove=[PLUGIN_MODULE, *injected.plugins])
        self._set_list("TOX_OVERRIDE", ";", add=[], remove=injected.tox_overrides)
        sys.path[:] = [entry for entry in sys.path if entry != injected.folder]
        self._cleanup.callback(lambda: sys.path.insert(0, injected.folder))

    def _set_list(self, name: str, separator: str, *, add: list[str], remove: list[str]) -> None:
        before = os.environ.get(name)
        kept = [entry for entry in before.split(separator) if entry not in remove] if before else []
        _set_variable(name, separator.join([*add, *kept]) or None)
        self._cleanup.callback(_set_variable, name, before)

    def _close(self) -> None:
        with self._gaps:
            self._cleanup.close()


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
