import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from tests.support.checkouts import call, checkout, laptop, spooled
from tests.support.databases import sqlite_only
from tests.support.forking import FLAKEBOARD
from tests.support.quarantining import Keeper
from tests.support.receivers import RECEIPT, nobody_listening, receiving
from tests.support.reports import report

SUITE = """
import os, pytest, warnings
MODE = os.environ.get("MODE", "").split()

@pytest.fixture
def ledger():
    yield
    assert "teardown" not in MODE

def test_pay(ledger, subtests):
    if "subtest" in MODE:
        with subtests.test():
            raise TimeoutError("the gateway was not ready")
        assert 1 == 2
    if "warn" in MODE:
        warnings.warn("deprecated")
    if "flake" in MODE:
        raise TimeoutError("the gateway was not ready")

def test_steady():
    if "exit" in MODE:
        pytest.exit("enough", returncode=1)
    if "leak" in MODE:
        os.environ["LEAKED"] = "1"
"""
# The ways in which plugins fail a session, as for too little coverage or for unused snapshots.
CONFTEST = """
import os, pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    result = yield
    session.testsfailed += "threshold" in os.environ.get("MODE", "")
    return result

def pytest_sessionfinish(session):
    if "snapshots" in os.environ.get("MODE", "") and not session.exitstatus:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

def pytest_unconfigure():
    assert "late" not in os.environ.get("MODE", "")
"""
PYTEST = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]


@pytest.fixture
def folder(tmp_path):
    return checkout(tmp_path / "shop", {"test_shop.py": SUITE, "conftest.py": CONFTEST})


def environment(tmp_path, url, project="shop", **variables):
    return laptop(tmp_path, url, FLAKEBOARD_PROJECT=project, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables)


@sqlite_only
def test_run_excuses_a_flake_and_nothing_that_it_could_hide(server, folder, tmp_path):
    api, step = server.project(), tmp_path / "step.md"

    def run(mode, *command, options=("--gate",)):
        environ = environment(tmp_path, server.url, api.name, MODE=mode, GITHUB_STEP_SUMMARY=str(step))
        done = call(folder, environ, "run", *options, "--env", "ci", "--", *command)
        return done.returncode, done.stdout + done.stderr

    assert run("flake", *PYTEST)[0] == 1
    assert run("", *PYTEST)[0] == 0
    case = Keeper(api).put()["case"]

    code, said = run("flake", *PYTEST, options=("--gate", "--repeat", "2"))
    assert code == 0, said
    assert "in 2 of these runs" in said
    assert "quarantine excuses the failure" in said
    assert "1 failed, 1 passed" in said
    assert f"{server.url}/projects/{api.name}/cases/{case}" in said
    assert "#### Known flaky (1)" in step.read_text()

    plain = shlex.join(PYTEST)
    assert run("flake", "sh", "-c", f"MODE= {plain} && {plain} -p xdist.plugin -n1")[0] == 0

    assert run("", *PYTEST)[0] == 0
    assert run("flake", sys.executable, "-c", "import pytest; exit(pytest.main() and 7)")[0] == 0
    counted = api.get(Keeper(api).path())["excused"]
    assert counted == 4

    for number, (mode, command, words) in enumerate(
        [
            ("flake", ["sh", "-c", f"{plain} -x || true"], "stopped before its last test"),
            ("flake exit", PYTEST, "stopped before its last test"),
            ("flake teardown", PYTEST, "failed too"),
            ("subtest", PYTEST, "failed too"),
            ("flake threshold", PYTEST, "something else failed"),
            ("flake snapshots", PYTEST, "something else failed"),
            ("flake late", PYTEST, "something else failed"),
            ("flake warn", [*PYTEST, "--max-warnings=0"], "something else failed"),
        ]
    ):
        code, said = run(mode, *command, options=("--gate", "--pull-request", number + 1))
        assert (code != 0, words in said) == (True, True), said
    assert api.get(Keeper(api).path())["excused"] == counted


def test_a_hazard_stays_new_on_a_branch_until_the_default_branch_has_it(server, folder, tmp_path):
    environ = environment(tmp_path, server.url, server.project().name, MODE="leak")
    options = ["run", "--fail-on", "hazard", "--env", "ci", "--default-branch", "main", "--branch"]
    runs = [
        call(folder, environ, *options, branch, "--", *PYTEST) for branch in ("leak", "leak", "main", "other")
    ]
    assert [done.returncode for done in runs] == [1, 1, 1, 0], [done.stderr for done in runs]
    assert "$LEAKED" in runs[1].stderr


def test_upload_gates_a_separate_step(server, folder, tmp_path):
    api = server.project()
    Keeper(api).quarantined()
    (folder / "junit.xml").write_bytes(report({"test_pay": "fail", "test_steady": "pass"}))

    def upload(code, *more):
        environ = environment(tmp_path, server.url, api.name)
        return call(folder, environ, "upload", "--env", "ci", "--gate", "--exit-code", code, *more)

    assert upload(1, "junit.xml", "--summary", tmp_path / "out/summary.md").returncode == 0
    assert "Excused: in quarantine until" in (tmp_path / "out/summary.md").read_text().replace("\u2060", "")
    again = json.loads(upload(137, "junit.xml", "--json").stdout)
    assert (again["exit_code"], again["judgement"]["excused"]) == (137, 1)
    assert upload(2, "missing.xml").returncode == 2

    piped = call(
        folder,
        environment(tmp_path, server.url, api.name),
        *("upload", "--env", "ci", "--gate", "--exit-code", 1, "/dev/stdin"),
        typed=(folder / "junit.xml").read_text(),
    )
    assert (piped.returncode, "from a pipe" in piped.stdout) == (1, True)

    os.utime(folder / "junit.xml", (0, 0))
    stale = upload(1, "junit.xml")
    assert (stale.returncode, "an earlier build left it" in stale.stdout) == (1, True)
    assert "Excused" not in stale.stdout


def test_a_run_whose_exit_code_the_gate_does_not_excuse_is_not_counted(server, folder, tmp_path):
    api = server.project()
    Keeper(api).quarantined()
    (folder / "junit.xml").write_bytes(report({"test_pay": "fail", "test_steady": "pass"}))
    options = ["--env", "ci", "--gate", "--exit-code", 137, "junit.xml"]
    assert call(folder, environment(tmp_path, server.url, api.name), "upload", *options).returncode == 137
    assert api.get(Keeper(api).path())["excused"] == 0


def test_a_forks_summary_says_why_nothing_was_excused(folder, tmp_path):
    (folder / "junit.xml").write_bytes(report({"test_pay": "fail"}))
    with receiving() as receiver:
        receiver.answers.append((401, {"detail": "Sign in."}, {}))
        options = ["--env", "ci", "--gate", "--exit-code", 1, "--summary", tmp_path / "summary.md"]
        assert (
            call(folder, environment(tmp_path, receiver.url), "upload", *options, "junit.xml").returncode == 1
        )
    assert "as is usual for a fork" in (tmp_path / "summary.md").read_text()


def test_with_no_judgement_the_commands_own_code_stands(folder, tmp_path):
    (folder / "junit.xml").write_bytes(report({"test_pay": "retry"}))

    def upload(url, *options):
        return call(folder, environment(tmp_path, url), "upload", "--env", "local", *options, "junit.xml")

    with receiving() as receiver:
        receiver.answers.append((201, RECEIPT | {"attempts": {"passed": 0, "failed": 1, "skipped": 0}}, {}))
        receiver.judgement = (200, {"failures": [], "introduced": []}, {})
        done = upload(receiver.url, "--gate", "--exit-code", 1)
        assert (done.returncode, "own code stands" in done.stdout) == (1, True)
    with nobody_listening() as url:
        assert upload(url, "--fail-on", "retry").returncode == 1
        assert upload(url, "--gate").returncode == 2


@pytest.mark.parametrize("mode", ["", "flake"])  # with a failure, pytest is waiting for the answer
def test_a_run_that_is_terminated_while_it_uploads_is_spooled(folder, tmp_path, mode):
    with receiving() as receiver:
        receiver.answering.clear()
        command = [*FLAKEBOARD, "run", "--gate", "--", *PYTEST]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(
            command, cwd=folder, env=environment(tmp_path, receiver.url, MODE=mode), **quiet
        ) as process:
            try:
                receiver.next_upload()
                process.terminate()
                assert process.wait(60) == -signal.SIGTERM
            finally:
                receiver.answering.set()
    assert len(spooled(tmp_path)) == 1
