"""The tool that the server is compared with. It takes turns with the server, on the same reports."""

import json
import shutil
import subprocess
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.scale.site import Upload

REQUIREMENT = "flakebox==0.4.4"

# Timed inside one process, so that flakebox does not pay for starting Python.
_TIMER = """
import contextlib, io, json, sys, time
from flakebox.cli import main
for arguments in map(json.loads, sys.stdin):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        code = main(arguments)
    assert code == 0, (arguments, code)
    print(time.perf_counter() - start, flush=True)
"""


@dataclass(frozen=True)
class Flakebox:
    """Each command returns the seconds that it took."""

    timer: "subprocess.Popen[str]"
    folder: Path

    def copy(self) -> "Flakebox":
        folder = Path(mkdtemp(dir=self.folder))
        for file in self.folder.glob("flakebox.db*"):
            shutil.copy(file, folder)
        return replace(self, folder=folder)

    def record(self, upload: Upload) -> float:
        file = self.folder / "junit.xml"
        file.write_bytes(upload.report)
        return self._timed("record", f"--junit={file}", f"--commit={upload.parameters['commit']}")

    def report(self) -> float:
        return self._timed("report")

    def _timed(self, *arguments: str) -> float:
        assert self.timer.stdin
        assert self.timer.stdout
        command = ["--db", str(self.folder / "flakebox.db"), *arguments]
        print(json.dumps(command), file=self.timer.stdin, flush=True)
        if not (answer := self.timer.stdout.readline()):
            raise RuntimeError(f"flakebox {arguments[0]} failed.")
        return float(answer)


@contextmanager
def running_flakebox() -> Iterator[Flakebox]:
    with TemporaryDirectory(prefix="flakeboard-bench-") as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True)
        python = [str(folder / "venv/bin/python"), "-I"]
        subprocess.run(
            [*python, "-m", "pip", "install", "-qq", "--disable-pip-version-check", REQUIREMENT], check=True
        )
        pipe = subprocess.PIPE
        with subprocess.Popen([*python, "-c", _TIMER], stdin=pipe, stdout=pipe, text=True) as timer:
            yield Flakebox(timer, folder)
