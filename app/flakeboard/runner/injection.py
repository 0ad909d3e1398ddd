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
from flakeboard.probe.observer.surroundings import Surroundings, listening_ports, read_surroundings
from flakeboard.probe.reporting.config import SWITCH
from flakeboard.runner.javascript import preloading
from flakeboard.runner.javascript.preloading import JavaScriptSteering

# The name of the section for all environments depends on the kind of file that tox reads.
_TOX_SECTIONS = ("testenv", "env_run_base", "tool.tox.env_run_base")


@dataclass(frozen=True, slots=True)
class Injection:
    env: dict[str, str]  # to run the command with
    folder: Path
    seed: str | None = None
    surroundings: Surroundings | None = None  # if tests are observed

    def write_report(self, session: Path, *, crashed: bool) -> None:
        """For the folder of a JavaScript runner's session. pytest writes its own."""
        if session.is_dir() and not session.with_suffix(".xml").exists():
            from flakeboard.runner.javascript.report import SessionReport

            SessionReport(session, crashed=crashed).write(self.surroundings, self.seed)

    def reports(self, *, crashed: bool = False) -> list[Path]:
        """One JUnit report for each session of a runner that the command ran, oldest first.

        With `crashed`, a test that was still running when its session died is recorded as failed. That is
        right for a segmentation fault or a time-out, and wrong for a run that somebody cancelled.
        """
        for session in self.folder.glob("reports/*/"):
            self.write_report(session, crashed=crashed)
        written = (path for path in self.folder.glob("reports/*.xml") if path.stat().st_size)
        paths = sorted(written, key=lambda path: path.name.partition("-")[2])
        for path in self.folder.glob("reports/pytest-*.xml") if crashed else ():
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
    javascript: JavaScriptSteering | None = None,
) -> Iterator[Injection]:
    """Prepares one execution of a command. Its reports last until the block ends.

    `seed` shuffles the tests. Without `observe` the report holds outcomes and order alone. With `gate`,
    a session with failures waits to hear whether they are excused. `plugins` are further pytest plugins, as
    source text by module name. With `javascript`, the probe reaches Node too.
    """
    plugins = plugins or {}
    tox_overrides = _tox_overrides(env)
    surroundings = read_surroundings(Path.cwd(), listening_ports() if observe else None, time.time())
    common = {"seed": seed, "observe": observe, "gate": gate}
    settings = {
        **common,
        "listening": surroundings.listening,
        "started": surroundings.started,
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
        if javascript:
            injected = preloading.variables(injected, Path(folder), surroundings, javascript, common)
        yield Injection(injected, Path(folder), seed, surroundings if observe else None)


def _tox_overrides(env: Mapping[str, str]) -> list[str]:
    """For a tox that cannot load our plugin, because it ignores PYTHONPATH or has provisioned itself."""
    # A PYTHONPATH of the user's own must stay hidden, or it would change what tox tests.
    names = SWITCH if env.get("PYTHONPATH") else f"{SWITCH},PYTHONPATH"
    return [f"{section}.pass_env+={names}" for section in _TOX_SECTIONS]
