"""The entry point of an injected probe, imported as `flakeboard_probe.plugin`. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import json
import sys
from pathlib import Path

import pytest

from .startup import PLUGIN_FOLDER_PREFIX


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    with contextlib.suppress(Exception):  # a pytest too old for the probe runs on without it
        from .session import Injected, attach

        folder = next(Path(entry) for entry in sys.path if Path(entry).name.startswith(PLUGIN_FOLDER_PREFIX))
        settings = json.loads((folder / "settings.json").read_bytes())
        attach(early_config, folder / "reports", Injected(folder=str(folder), **settings))
