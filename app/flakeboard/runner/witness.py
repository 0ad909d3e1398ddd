"""Puts probe/exit_witness.cjs into a command's JavaScript runners, and reads what it noted."""

import json
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from flakeboard.runner.steps import CONTAINERS, Step

_WITNESS = str(resources.files("flakeboard.probe") / "exit_witness.cjs")


def variables(last: Step, environ: Mapping[str, str], folder: Path) -> dict[str, str]:
    """No Node would start in a container that is handed NODE_OPTIONS without the file."""
    if not last.is_a_runner or not CONTAINERS.isdisjoint(last.wrappers):
        return {}
    preload = f"--require {json.dumps(_WITNESS, ensure_ascii=False)}"
    return {
        "FLAKEBOARD_WITNESS_FOLDER": str(folder),
        "NODE_OPTIONS": f"{environ.get('NODE_OPTIONS', '')} {preload}".strip(),
        "PW_TEST_REPORTER": environ.get("PW_TEST_REPORTER") or _WITNESS,
    }


def notes(folder: Path) -> Sequence[str]:
    """One for each runner that it reached. Empty where nothing but tests failed."""
    return [path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.witness"))]
