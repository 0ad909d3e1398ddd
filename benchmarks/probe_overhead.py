"""Measures the CPU time that the probe adds to a run. Needs a POSIX system.

python benchmarks/probe_overhead.py              # generated suites of 1 and of 2,001 trivial tests
python benchmarks/probe_overhead.py COMMAND...   # any command that it reaches, in the current folder
python benchmarks/probe_overhead.py --instructions COMMAND...   # needs valgrind, and no quiet machine
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flakeboard.runner.injection import inject
from flakeboard.runner.javascript.preloading import JavaScriptSteering

ROUNDS = 5
MODULES, TESTS_PER_MODULE = 20, 100


def cpu_seconds(command: list[str], folder: Path, env: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def instructions(command: list[str], folder: Path, env: dict[str, str]) -> float:
    """Of the command's own process, after a run that fills the bytecode caches."""
    env = env | {"PYTHONHASHSEED": "1"}
    subprocess.run(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=False)
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    with tempfile.TemporaryDirectory() as own:  # or pytest's clearing of earlier runs' folders would count
        env |= {"PYTEST_DEBUG_TEMPROOT": own}
        done = subprocess.run([*counter, *command], cwd=folder, env=env, capture_output=True, text=True)
    return int(re.findall(r"I +refs: +([\d,]+)", done.stderr)[-1].replace(",", ""))


def compare(command: list[str], folder: Path, *, counting: bool = False) -> tuple[float, float]:
    """The least cost without the probe and with it. Other work on the machine can only add to either."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    plain, probed = [], []
    cost, rounds = (instructions, 1) if counting else (cpu_seconds, ROUNDS)
    for _ in range(rounds):
        plain.append(cost(command, folder, env))
        with inject(env, javascript=JavaScriptSteering()) as probe:
            in_the_command, began = cost(command, folder, probe.env), time.process_time()
            if not probe.reports():  # which are written only now for a JavaScript runner
                sys.exit("The command ran no runner that the probe could reach.")
            probed.append(in_the_command + (0 if counting else time.process_time() - began))
    return min(plain), min(probed)


def measure_trivial_tests() -> None:
    command = [sys.executable, "-m", "pytest", "-q"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_first.py").write_text("def test_it(): assert True\n")
        plain_start, probed_start = compare(command, folder)
        source = "".join(f"def test_{n}(): assert {n} >= 0\n" for n in range(TESTS_PER_MODULE))
        for module in range(MODULES):
            (folder / f"test_{module}.py").write_text(source)
        plain, probed = compare(command, folder)
    at_start = probed_start - plain_start
    per_test = (probed - plain - at_start) / (MODULES * TESTS_PER_MODULE)
    print(f"{at_start * 1000:.0f} ms a session, and {per_test * 1000:.2f} ms a test")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--instructions"]:
        without, with_probe = compare(sys.argv[2:], Path.cwd(), counting=True)
        print(f"{without:,} instructions without the probe, {with_probe / without - 1:+.1%} with it")
    elif sys.argv[1:]:
        without, with_probe = compare(sys.argv[1:], Path.cwd())
        print(
            f"{without:.2f} s without the probe, {with_probe:.2f} s with it: {with_probe / without - 1:+.1%}"
        )
    else:
        measure_trivial_tests()
