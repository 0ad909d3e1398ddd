"""The least that the work can take: a bare parse, and a bare start of Python."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from xml.parsers import expat

START_ROUNDS = 7


def parse_seconds(report: bytes) -> float:
    """expat hands each element's name and attributes to a Python function that does nothing."""
    start = time.perf_counter()
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: None
    parser.Parse(report, True)
    return time.perf_counter() - start


def start_seconds(arguments: Sequence[str], folder: Path) -> float:
    """With bytecode cached, as after an install."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
    seconds = []
    for _ in range(START_ROUNDS):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    return median(seconds)
