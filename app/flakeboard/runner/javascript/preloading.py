"""Puts the JavaScript probe into a command's environment."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from flakeboard.probe.observer.places import Places
from flakeboard.probe.observer.surroundings import Surroundings

_SOURCE = Path(str(resources.files("flakeboard.probe"))) / "javascript"
_VARIABLE = "FLAKEBOARD_PROBE"  # the probe's other variables begin with it too


@dataclass(frozen=True, slots=True)
class JavaScriptSteering:
    """Which tests to run. The default is whatever the command says."""

    # Each is `FILE::describe > title`, a suite or a file. Without a seed they run in this order, as far as
    # files and suites can stay in one piece. The other tests of their files are reported as skipped.
    only: Sequence[str] | None = None
    list: bool = False  # load the files, and report every test as skipped


def variables(
    env: Mapping[str, str],
    folder: Path,
    surroundings: Surroundings,
    steering: JavaScriptSteering,
    settings: Mapping[str, object],
) -> dict[str, str]:
    """`env` with the probe in it, and without that of any run around this one."""
    places = Places(surroundings.root, surroundings.home, surroundings.temporary)
    all_settings = {
        **settings,
        "source": str(_SOURCE),
        "cwd": str(Path.cwd()),
        "unwatched": places.unwatched,
        "pytest": env.get("PYTEST_CURRENT_TEST"),
        "only": None if steering.only is None else list(steering.only),
        "list": steering.list,
    }
    (folder / "javascript.json").write_text(json.dumps(all_settings), "ascii")
    preload = f"--require {json.dumps(str(_preloaded_file(folder)), ensure_ascii=False)}"
    return {
        **{name: value for name, value in env.items() if not name.startswith(f"{_VARIABLE}_")},
        _VARIABLE: str(folder),
        "NODE_OPTIONS": f"{preload} {env.get('NODE_OPTIONS', '')}".strip(),
    }


def _preloaded_file(run_folder: Path) -> Path:
    """It outlasts the run if it can: a daemon that the command leaves could start no Node without it.

    Under `node_modules`, it is left out of every coverage report.
    """
    source = (_SOURCE / "preload.cjs").read_bytes()
    folder = (_private_folder() or run_folder) / "node_modules"
    folder.mkdir(exist_ok=True)
    path = folder / f"flakeboard-{hashlib.sha256(source).hexdigest()[:8]}.cjs"
    draft = path.with_suffix(f".{run_folder.name}")
    draft.write_bytes(source)  # each time, so that no cleaner of old files takes it
    return draft.replace(path)


def _private_folder() -> Path | None:
    """One that only this user can write to, since what it holds gets executed."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(tempfile.gettempdir(), f"flakeboard-node-{user}")
    with suppress(OSError):
        folder.mkdir(mode=0o755, exist_ok=True)
        status = folder.lstat()
        if os.name == "nt" or (status.st_uid == user and not status.st_mode & 0o022):
            return folder
    return None
