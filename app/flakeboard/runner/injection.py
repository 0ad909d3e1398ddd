"""Puts the probe into a command's environment, with nothing installed there."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from flakeboard.probe.observer.readback import blame_running_test
from flakeboard.probe.observer.startup import PLUGIN_FOLDER_PREFIX, PLUGIN_MODULE, write_plugin_folder
from flakeboard.probe.observer.surroundings import listening_ports
from flakeboard.probe.reporting.config import SWITCH

# The name of the section for all environments depends on the kind of file that tox reads.
_TOX_SECTIONS = ("testenv", "env_run_base", "tool.tox.env_run_base")


@dataclass(frozen=True, slots=True)
class Injection:
    env: dict[str, str]  # to run the command with
    folder: Path

    def reports(self, *, crashed: bool = False) -> list[Path]:
        """One JUnit report for each pytest session that the command ran, oldest first.

        With `crashed`, a test that was still running when its session died is recorded as failed. That is
        right for a segmentation fault or a time-out, and wrong for a run that somebody cancelled.
        """
        paths = sorted(path for path in self.folder.glob("reports/*.xml") if path.stat().st_size)
        for path in paths if crashed else ():
            with suppress(ValueError):  # cut off by a full disk, which reading it will say
                blame_running_test(path)
        return paths


@contextmanager
def inject(
    env: Mapping[str, str],
    *,
    seed: str | None = None,
    observe: bool = True,
    gate: bool = False,
    plugins: Mapping[str, str] | None = None,
) -> Iterator[Injection]:
    """Prepares one execution of a command. Its reports last until the block ends.

    `seed` shuffles the tests. Without `observe` the report holds outcomes and order alone. With `gate`,
    a session with failures waits to hear whether they are excused. `plugins` are further pytest plugins, as
    source text by module name.
    """
    plugins = plugins or {}
    tox_overrides = _tox_overrides(env)
    settings = {
        "seed": seed,
        "observe": observe,
        "gate": gate,
        "listening": listening_ports() if observe else None,
        "started": time.time(),
        "plugins": list(plugins),
        "tox_overrides": tox_overrides,
    }
    with tempfile.TemporaryDirectory(prefix=PLUGIN_FOLDER_PREFIX, ignore_cleanup_errors=True) as folder:
        write_plugin_folder(Path(folder), settings, plugins)
        Path(folder, "reports").mkdir()  # ours to rename files in, even if pytest runs as root
        injected = {
            **env,
            "PYTHONPATH": os.pathsep.join(filter(None, [folder, env.get("PYTHONPATH")])),
            "TOX_OVERRIDE": ";".join(filter(None, [env.get("TOX_OVERRIDE"), *tox_overrides])),
        }
        if env.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
            injected["PYTEST_PLUGINS"] = ",".join(
                filter(None, [PLUGIN_MODULE, *plugins, env.get("PYTEST_PLUGINS")])
            )
        yield Injection(injected, Path(folder))


def _tox_overrides(env: Mapping[str, str]) -> list[str]:
    """For a tox that cannot load our plugin, because it ignores PYTHONPATH or has provisioned itself."""
    # A PYTHONPATH of the user's own must stay hidden, or it would change what tox tests.
    names = SWITCH if env.get("PYTHONPATH") else f"{SWITCH},PYTHONPATH"
    return [f"{section}.pass_env+={names}" for section in _TOX_SECTIONS]
