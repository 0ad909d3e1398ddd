"""Small real projects to hunt in."""

import json
import os
import socket
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import flakeboard
from flakeboard.cli.hunt_display import HuntProgress
from flakeboard.domain.hunts.adapter import Step
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Experiment
from flakeboard.runner.hunt.adapter import HuntJob
from flakeboard.runner.hunt.clock import TimeBudget
from flakeboard.runner.hunt.hunting import open_adapter
from tests.support.forking import FLAKEBOARD, run_flakeboard

PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
AMPLE = 3600  # seconds: these hunts end by finding their answer


@dataclass
class Project:
    folder: Path
    environ: dict

    def write(self, **files):
        """`test_a="..."` writes test_a.py, and `__` in a name separates folders."""
        for name, source in files.items():
            path = self.folder / f"{name.replace('__', '/')}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(source))

    def adapter(self, test, *arguments, command=PYTEST, **options):
        clock = TimeBudget(AMPLE)
        user = HuntProgress(clock, yes=options.pop("yes", False))
        return open_adapter(HuntJob(test, (*command, *arguments), self.environ, clock, user, **options))

    def command(self, test, *options, command=PYTEST):
        return [*FLAKEBOARD, "hunt", test, "--json", f"--budget={AMPLE}", *options, "--", *command]

    def run(self, words, **options):
        return subprocess.run(
            words, env=self.environ, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
        )

    def hunt(self, test, *options, command=PYTEST, code=0):
        arguments = self.command(test, *options, command=command)[len(FLAKEBOARD) :]
        done = run_flakeboard(arguments, cwd=Path.cwd(), env=self.environ, timeout=None)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout) | {"stderr": done.stderr}


@contextmanager
def project_in(tmp_path, monkeypatch):
    """An empty project as the current folder, whose server is a port of ours that refuses connections."""
    folder, home = tmp_path / "project", tmp_path / "home"
    folder.mkdir()
    home.mkdir()
    (folder / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    monkeypatch.chdir(folder)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environ = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": str(Path(flakeboard.__file__).parent.parent),
            "HOME": str(home),
            "XDG_STATE_HOME": str(tmp_path / "state"),
            "FLAKEBOARD_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "FLAKEBOARD_PROJECT": "shop",
            # For a quick start. Tests that need a plugin name it.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        yield Project(folder, environ)


def step(*before, allowance=None, until=None, **conditions):
    return Step(Experiment.CONFIRMATION, Recipe(before, **conditions), allowance, until)
