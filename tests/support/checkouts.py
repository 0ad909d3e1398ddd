"""Real git repositories, and the commands run in them as a user would run them."""

import os
import subprocess
import sys
from pathlib import Path

import flakeboard
from tests.support.forking import run_flakeboard

SOURCE = Path(flakeboard.__file__).parent.parent
# Our own tools' plugins, which every pytest that a test starts would take seconds to load.
WITHOUT_OUR_PLUGINS = {"PYTEST_ADDOPTS": "-p no:schemathesis -p no:hypothesispytest -p no:anyio"}


def git(folder, *arguments):
    identity = ["-c", "user.name=platform", "-c", "user.email=platform@example.invalid"]
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, env=environ, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files=None, message="Change something"):
    write(folder, files or {})
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def checkout(folder, files=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    commit(folder, files or {"code.py": "one = 1\n"})
    return folder


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


def laptop(tmp_path, url, **variables):
    """An environment with none of this process's CI variables, settings or state."""
    return {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(SOURCE),
        "HOME": str(tmp_path / "home"),
        "XDG_STATE_HOME": str(tmp_path / "state"),
        "FLAKEBOARD_URL": url,
        **WITHOUT_OUR_PLUGINS,
        **variables,
    }


def call(folder, environ, *arguments, typed=""):
    return run_flakeboard([*map(str, arguments)], cwd=folder, env=environ, typed=typed)


def spooled(tmp_path):
    return sorted((tmp_path / "state/flakeboard/spool").glob("*.upload"))
