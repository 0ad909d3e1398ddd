"""`flakeboard hunt` as a user runs it, with no server."""

import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.parsed_reports import Outcome
from tests.support import checkouts
from tests.support.hunting import AMPLE, PYTEST, step

KILN = Path(__file__).parent.parent / "fixtures" / "kiln"
GREETING = "tests/test_greeting.py::test_greeting_script_runs"


def test_a_polluter_is_found_reproduced_and_gone_after_its_fix(checkout, tmp_path):
    shutil.copytree(KILN, checkout.folder, dirs_exist_ok=True)
    checkout.environ |= {"KILN_SCRATCH": str(tmp_path / "scratch"), "KILN_FIX": "d,h"}
    suite = (*PYTEST, "tests/test_greeting.py", "tests/test_profile.py")

    found = checkout.hunt(GREETING, "--yes", command=suite)
    assert found["finding"] == "order"
    assert found["polluter"] == "tests/test_profile.py::test_new_profile_is_empty"
    assert (found["polluters"], found["leaked"], found["cut_short"]) == ([found["polluter"]], ["$HOME"], None)
    assert found["case"] is None
    assert "attached to no case" in found["stderr"]
    assert "1 failed, 1 passed" in checkout.run(found["command"], shell=True).stdout

    assert checkout.hunt(GREETING, "--verify", command=suite, code=1)["failures"] == 1
    checkout.environ["KILN_FIX"] = "e"
    verified = checkout.hunt(GREETING, "--verify", command=suite)
    assert (verified["verified"], verified["runs"]) == (True, 10)


def test_the_test_that_poisons_a_shared_server_is_named(checkout):
    shutil.copytree(KILN, checkout.folder, dirs_exist_ok=True)
    checkout.environ["KILN_SCRATCH"] = checkout.environ["HOME"]
    rig = [sys.executable, "-m", "kiln.rig"]
    subprocess.run([*rig, "serve"], env=checkout.environ, check=True)
    try:
        suite = (*PYTEST, "tests/test_catalog.py")
        found = checkout.hunt("tests/test_catalog.py::test_add_glaze", "--yes", command=suite)
    finally:
        subprocess.run([*rig, "stop"], env=checkout.environ, check=True)
    assert found["polluter"] == "tests/test_catalog.py::test_housekeeping_keeps_store_small"
    assert found["leaked"][0] == "~/live/catalog.db"
    assert "outlives the process" in found["cut_short"]


def test_another_runner_is_hunted_through_its_exit_code(checkout):
    script = ("sh", "-c", 'test "$TZ" != Pacific/Kiritimati && test "$TZ" != LINT-14')
    found = checkout.hunt("due date", command=script)
    assert (found["finding"], found["polluter"]) == ("environment", None)
    assert found["recipe"]["environment"] == ["time_zone_east"]
    assert checkout.run(found["command"], shell=True).returncode == 1


def test_a_failure_that_needs_rivals_is_put_down_to_load_and_gone_after_its_fix(checkout):
    """The script counts the hunt's other children, so that no timing decides the outcome."""
    rivals = "import psutil; raise SystemExit(len(psutil.Process().parent().children()) > 1)"
    found = checkout.hunt("it", command=(sys.executable, "-c", rivals))
    assert (found["finding"], found["recipe"]["load"]) == ("load", True)
    assert checkout.hunt("it", "--verify", command=("true",))["verified"]


def test_verifying_on_a_dirty_tree_warns_that_it_is_no_proof(checkout):
    checkouts.checkout(checkout.folder)
    checkout.hunt("it", command=("false",))
    assert "uncommitted" not in checkout.hunt("it", "--verify", command=("true",))["stderr"]

    (checkout.folder / "code.py").write_text("one = 2\n")

    assert "uncommitted changes" in checkout.hunt("it", "--verify", command=("true",))["stderr"]


def test_a_hunt_ends_with_its_budget_although_the_command_never_would(checkout):
    found = checkout.hunt(
        "it", "--budget=0.5", f"--timeout={AMPLE}", command=("sh", "-c", "tail -f /dev/null")
    )
    assert (found["finding"], found["experiments"]) == ("not_reproduced", {})


def test_an_occasional_failure_gets_a_command_that_repeats_until_it_shows(checkout):
    every_third = ("sh", "-c", "echo >> runs; test $(( $(wc -l < runs) % 3 )) != 0")
    found = checkout.hunt("it's odd", command=every_third)
    assert found["finding"] == "fails_alone"
    pasted = checkout.run(found["command"], shell=True)
    assert (pasted.returncode, "On run" in pasted.stdout) == (1, True)


def test_a_report_tells_the_test_from_the_rest_and_a_stale_one_is_ignored(checkout):
    cases = (
        '<testcase classname="Cart" name="adds"/><testcase classname="Cart" name="pays"><failure/></testcase>'
    )
    writes = ("sh", "-c", f"echo '<testsuite>{cases}</testsuite>' > out.xml; exit 1")

    def outcome(test, command=writes):
        (checkout.folder / "out.xml").write_text(f"<testsuite>{cases}</testsuite>")
        return checkout.adapter(test, command=command, reports=("*.xml",)).execute(step()).trial.outcome

    assert (outcome("adds"), outcome("Cart.pays")) == (Outcome.PASSED, Outcome.FAILED)
    assert outcome("adds", command=("true",)) is None
    with pytest.raises(NotFoundError, match="Did you mean: pays"):
        outcome("pay")


def test_verifying_without_a_hunt_says_what_to_do(checkout):
    done = checkout.run(checkout.command("it", "--verify", command=("true",)))
    assert (done.returncode, done.stdout) == (1, "")
    assert "No hunt has reproduced it" in done.stderr


@pytest.mark.parametrize(
    "option", ["--budget=soon", "--timeout=0", '--replay={"command": "ls"}', "--replay=gone"]
)
def test_a_bad_option_is_refused_before_anything_runs(checkout, option):
    done = checkout.run(checkout.command("it", option, command=("touch", "ran")))
    assert done.returncode == 2
    assert not (checkout.folder / "ran").exists()


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)
def test_the_load_ends_with_the_hunt_however_that_ends(checkout, tmp_path, ending):
    checkout.environ["TMPDIR"] = str(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        calls_and_waits = f"import socket; socket.create_connection({server.getsockname()}).recv(1)"
        words = checkout.command(
            "it", '--replay={"load": true}', command=(sys.executable, "-c", calls_and_waits)
        )
        with subprocess.Popen(words, env=checkout.environ, stdout=subprocess.DEVNULL) as hunt:
            server.settimeout(120)
            with server.accept()[0]:
                started = psutil.Process(hunt.pid).children(recursive=True)
                hunt.send_signal(ending)
                code = hunt.wait()
                if ending is not signal.SIGKILL:
                    assert code == 128 + ending
                    assert not any(map(is_alive, started))
    assert len(started) > 1
    psutil.wait_procs([process for process in started if is_alive(process)], timeout=10)
    assert not any(map(is_alive, started))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
