"""The gate never exits 0 where the same command, with the flake passing, exits non-zero.

GENERATED_COMMANDS=20 tries twenty times as many.
"""

import os
import random
import shlex
import subprocess
import sys

import pytest

from flakeboard.client.gate import Policy, RoundResult, decide
from flakeboard.runner import blockers
from flakeboard.runner.scripts import steps_of
from flakeboard.wire.quarantines import Judgement
from tests.support.checkouts import call, checkout, laptop, write
from tests.support.databases import sqlite_only
from tests.support.quarantining import Keeper

TIMES = int(os.environ.get("GENERATED_COMMANDS", "1"))
PYTEST = shlex.join([sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"])
SUITE = """
import os

def test_pay():
    if os.environ["FLAKE"] == "1":
        raise TimeoutError("the gateway was not ready")

def test_steady():
    pass
"""
PROGRAMS = {
    "good": "#!/bin/sh\ncat >/dev/null\n",
    "bad": "#!/bin/sh\ncat >/dev/null\nexit 1\n",
    "mocha": '#!/bin/sh\n: > reported\nexit "$FLAKE"\n',
}
# What can be put around {tests}. {other} is a program that passes or fails, and {file} holds {tests}.
FORMS = [
    "{tests} && {other}",
    "{tests} || {other}",
    "{tests}; {other}",
    "{other} && {tests}",
    "{other} || {tests}",
    "{other}\n{tests}",
    "{tests} | {other}",
    "{other} | {tests}",
    "{tests} 2>&1 | tee log",
    "{tests} | tee no/such/log",
    "set -e; {tests}",
    "set -o pipefail; {tests}",
    "trap '{other} || exit 1' EXIT; {tests}",
    "( {tests} )",
    "{{ {tests}; }}",
    "! {{ {tests}; }}",
    "if {tests}; then {other}; fi",
    "{tests} || exit 0; {other}",
    "{tests}; code=$?; {other} && exit $code",
    "set -e; {tests} && {other}; echo done",
    "{tests} || {{ echo failed; exit; }}; {other}",
    "{tests} || failed=1; [ $failed ] || {other}",
    "{tests} || true",
    "trap 'exit 0' ERR; {tests}; {other}",
    "tests{depth}() {{ {tests}; }}; tests{depth} && {{ {other} || exit 1; }}; true",
    "for n in 1; do {tests}; done && exec {other}; true",
    "cd . && {tests}; exit $?",
    "timeout 60 bash {file}",
    "env CI=1 bash -e {file}",
    "sh -c {quoted}",
    "printf 'all:\\n\\tbash {file}\\n\\t{other}\\n' > {file}.mk; make -s -f {file}.mk",
]


def generated(seed, tests, folder):
    dice = random.Random(seed)
    for depth, form in enumerate(dice.choices(FORMS, k=dice.randint(1, 3))):
        file = f"{seed}-{depth}.sh"
        write(folder, {file: tests})
        other = dice.choice(["./good", "./bad"])
        tests = form.format(tests=tests, quoted=shlex.quote(tests), file=file, other=other, depth=depth)
    return ["bash", "-c", tests]


@pytest.fixture
def folder(tmp_path):
    folder = checkout(tmp_path / "shop", {"test_shop.py": SUITE, **PROGRAMS})
    for name in PROGRAMS:
        (folder / name).chmod(0o755)
    return folder


def code_of(command, folder, environ):
    return subprocess.run(command, cwd=folder, env=environ, input=b"", capture_output=True).returncode


@sqlite_only
def test_around_pytest_the_gate_exits_as_if_the_flake_had_passed(server, folder, tmp_path):
    api = server.project()
    environ = laptop(tmp_path, server.url, FLAKEBOARD_PROJECT=api.name, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")

    def gated(command, flake, *options):
        return call(
            folder, environ | {"FLAKE": flake}, "run", "--gate", "--env", "ci", *options, "--", *command
        )

    for flake in "10":
        gated(shlex.split(PYTEST), flake)
    Keeper(api).put()
    codes = set()
    for seed in range(10 * TIMES):
        command = generated(seed, PYTEST, folder)
        passing = code_of(command, folder, environ | {"FLAKE": "0"})
        done = gated(command, "1", "--pull-request", seed + 1)  # apart, or they would make a streak
        assert (done.returncode == 0) == (passing == 0), (command, done.stderr)
        codes.add(passing == 0)
    assert codes == {True, False}


def test_around_another_runner_the_gate_is_green_only_if_a_passing_flake_would_be(folder):
    excused = [Judgement(1, "", 1, 1, 0, 0, {}, None, 0, [], [])]
    environ, turned_green = {"PATH": os.environ["PATH"]}, 0
    for seed in range(300 * TIMES):
        command = generated(seed, "./mocha", folder)
        (folder / "reported").unlink(missing_ok=True)
        code = code_of(command, folder, environ | {"FLAKE": "1"})
        if not (folder / "reported").exists():
            continue
        steps = steps_of(command, folder)
        if code == 0 and any(step.program == "make" for step in steps):
            continue  # a documented limit: the gate cannot see why make ignored a failure
        result = RoundResult(code, excused, blockers.of_command(steps, ["mocha"]))
        if decide(result, Policy(gate=True)).code == 0:
            assert code_of(command, folder, environ | {"FLAKE": "0"}) == 0, command
            turned_green += code != 0
    assert turned_green >= 30
