"""Folders that, once on PYTHONPATH, load the probe into an interpreter in which nothing is installed."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

from .surroundings import Surroundings

PLUGIN_NAME = "flakeboard-probe"
PLUGIN_MODULE = "flakeboard_probe.plugin"
PLUGIN_FOLDER_PREFIX = "flakeboard-probe-"
CHILDREN_FOLDER_PREFIX = "flakeboard-children-"
# The suffixes of the files beside a report, through which its session and the gate talk. See excuser.py.
QUESTION, EXCUSED, REFUSED, BLOCKER = ".question", ".excused", ".refused", ".blocker"

# Any Python may start with this file, however old, and must get the sitecustomize that it would have had.
_SITECUSTOMIZE = """\
import os
import sys


def _start():
    folder = os.path.dirname(os.path.abspath(__file__))
    search_path = sys.path[:]
    if sys.version_info >= (3, 9):
        try:
            import flakeboard_probe
            {action}
        except Exception:
            pass
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)
        if {stay_on_path}:
            sys.path.insert(0, folder)


_start()
"""

# Makes this package importable as `flakeboard_probe`. Its code gets a file name in angle brackets, which
# keeps it out of the user's coverage reports, debugger steps and tracebacks.
_PACKAGE = '''\
exec(compile("""
import sys
from _frozen_importlib_external import FileFinder, SourceFileLoader


def renamed(code, name):
    constants = (renamed(each, name) if isinstance(each, type(code)) else each for each in code.co_consts)
    return code.replace(co_filename=name, co_consts=tuple(constants))


class Loader(SourceFileLoader):
    def get_code(self, name):
        return renamed(super().get_code(name), "<" + name + ">")
""", "<flakeboard_probe>", "exec"))
__path__ = [{source!a}]
sys.path_importer_cache[__path__[0]] = FileFinder(__path__[0], (Loader, [".py"]))
'''


# tox hides the environment from its commands. Set last, ours goes in front of whatever they would have had.
_TOX_PLUGIN = """\
import os

try:
    from tox.plugin import impl
except ImportError:  # tox 3
    pass
else:

    @impl
    def tox_before_run_commands(tox_env):
        try:
            folder = os.path.dirname(os.path.abspath(__file__))
            variables = tox_env.environment_variables
            others = [each for each in variables.get("PYTHONPATH", "").split(os.pathsep) if each != folder]
            tox_env.conf["set_env"].update({"PYTHONPATH": os.pathsep.join(filter(None, [folder, *others]))})
        except Exception:
            pass
"""


def _write_loader(folder: Path, action: str, *, stay_on_path: bool) -> None:
    # The final "." keeps our finder from also serving imports of this folder under its own name.
    source = os.path.join(os.path.dirname(os.path.abspath(__file__)), ".")
    (folder / "flakeboard_probe.py").write_text(_PACKAGE.format(source=source), "ascii")
    text = _SITECUSTOMIZE.format(action=action, stay_on_path=stay_on_path)
    (folder / "sitecustomize.py").write_text(text, "ascii")


def write_plugin_folder(folder: Path, settings: Mapping[str, object], plugins: Mapping[str, str]) -> None:
    """pytest finds the plugin by its entry point. Unlike PYTEST_PLUGINS, that cannot be left dangling."""
    _write_loader(folder, "", stay_on_path=True)
    (folder / "settings.json").write_text(json.dumps(settings), "ascii")
    for name, source in plugins.items():
        (folder / f"{name}.py").write_text(source, "utf-8")
    entries = [f"{PLUGIN_NAME} = {PLUGIN_MODULE}", *(f"{name} = {name}" for name in plugins)]
    metadata = folder / "flakeboard_probe-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {PLUGIN_NAME}\nVersion: 1\n", "ascii")
    (folder / "flakeboard_tox.py").write_text(_TOX_PLUGIN, "ascii")
    lines = ["[pytest11]", *entries, "[tox]", f"{PLUGIN_NAME} = flakeboard_tox", ""]
    (metadata / "entry_points.txt").write_text("\n".join(lines), "utf-8")


def write_children_folder(folder: Path, surroundings: Surroundings) -> None:
    arguments = (str(folder), surroundings.root, surroundings.home, surroundings.temporary)
    action = f"from flakeboard_probe.journal import watch_child; watch_child{arguments!a}"
    _write_loader(folder, action, stay_on_path=False)
    (folder / "root").write_bytes(os.fsencode(surroundings.root))
    (folder / "journal").touch()


def observed_roots(search_path: str) -> list[Path]:
    """The checkouts whose observed tests started a process with this PYTHONPATH."""
    folders = [Path(entry) for entry in search_path.split(os.pathsep)]
    marks = [folder / "root" for folder in folders if folder.name.startswith(CHILDREN_FOLDER_PREFIX)]
    return [Path(os.fsdecode(mark.read_bytes())) for mark in marks if mark.is_file()]
