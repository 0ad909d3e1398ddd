"""What the server is compared with, measured in the same run and on the same reports."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from xml.parsers import expat

from benchmarks.scale.simulation import Project

FLAKEBOX = "flakebox==0.4.4"
START_ROUNDS = 11

# Timed inside one process, so that flakebox does not pay for starting Python.
_TIME_FLAKEBOX = """
import contextlib, io, json, sys, time
from flakebox.cli import main
for arguments in json.load(sys.stdin):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        code = main(arguments)
    assert code == 0, (arguments, code)
    print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Flakebox:
    record_seconds: float
    report_seconds: float
    bytes_a_result: float


def parse_seconds(report: bytes) -> float:
    """expat hands each element's name and attributes to a Python function that does nothing."""
    start = time.perf_counter()
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: None
    parser.Parse(report, True)
    return time.perf_counter() - start


def measure_flakebox(folder: Path, project: Project, runs: int, samples: int) -> Flakebox:
    venv.create(folder / "venv", with_pip=True)
    python = str(folder / "venv/bin/python")
    install = [python, "-I", "-m", "pip", "install", "-qq", "--disable-pip-version-check", FLAKEBOX]
    subprocess.run(install, check=True)
    database = ["--db", str(folder / "flakebox.db")]
    commands = []
    for number in range(runs):
        [shard] = project.run(number)
        file = folder / f"{number}.xml"
        file.write_bytes(project.report(shard))
        commands.append([*database, "record", f"--junit={file}", f"--commit={shard.origin.commit}"])
    commands += [[*database, "report"]] * 3
    timing = [python, "-I", "-c", _TIME_FLAKEBOX]
    printed = subprocess.run(
        timing, input=json.dumps(commands), stdout=subprocess.PIPE, text=True, check=True
    )
    seconds = [float(line) for line in printed.stdout.split()]
    size = sum(file.stat().st_size for file in folder.glob("flakebox.db*"))
    return Flakebox(median(seconds[:runs][-samples:]), median(seconds[runs:]), size / (runs * project.tests))


def start_seconds(arguments: Sequence[str], folder: Path) -> float:
    """With bytecode cached, as after an install."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
    seconds = []
    for _ in range(START_ROUNDS):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    return median(seconds)
