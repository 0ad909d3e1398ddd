"""The kiln suite, really run under the probe: each story is found, and gone after its fix."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.databases import sqlite_only
from tests.support.probing import Workspace

pytestmark = sqlite_only
TIME_STAMP = re.compile(rb' timestamp="[^"]*"')


@pytest.fixture
def kiln(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.copy_kiln()
    workspace.commit()
    workspace.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # for speed
    rig(workspace, "init")
    return workspace


def rig(kiln, *arguments):
    assert kiln.execute([sys.executable, "-m", "kiln.rig", *arguments], kiln.env).returncode == 0


@contextmanager
def developers_server(kiln):
    command = [sys.executable, "-m", "kiln.servers", "catalog", kiln.home / "live"]
    with subprocess.Popen(command, cwd=kiln.root, env=kiln.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().strip()
            kiln.write("~/live/catalog.port", port)
            yield port
        finally:
            server.kill()


def report_of(kiln, *arguments, fix=""):
    session = kiln.pytest(*arguments, env={"KILN_FIX": fix})
    assert session.code == 0, session.output
    return session.reports[0]


def hazards(api, *kinds):
    found = {
        name: {h["resource"] for h in test["hazards"] if h["kind"] in kinds}
        for name, test in api.tests().items()
    }
    return {name: resources for name, resources in found.items() if resources}


def test_a_childs_live_write(api, kiln):
    api.run(report_of(kiln, "tests/test_schedule.py", "tests/test_speeds.py"))
    assert hazards(api, "writes_live_state") == {"test_tick_reports_ok": {"~/live/schedule.json"}}

    api.run(report_of(kiln, "tests/test_schedule.py", "tests/test_speeds.py", fix="a"))
    assert api.get("/hazards")["items"] == []


def test_a_live_read(api, kiln):
    api.run(report_of(kiln, "tests/test_report.py"))
    read = {"~/live/alarms.txt", "~/live/shelves.txt"}
    assert hazards(api, "reads_live_state") == {"test_report_names_both_probes": read}

    api.run(report_of(kiln, "tests/test_report.py", fix="c"))
    assert api.get("/hazards")["items"] == []


def test_a_leak(api, kiln):
    api.run(report_of(kiln, "tests/test_profile.py"))
    assert hazards(api, "leaks_state") == {"test_new_profile_is_empty": {"$HOME"}}

    # The suite's own fix shields the victim and leaves the leak, so mend the polluter here.
    source = (kiln.root / "tests/test_profile.py").read_text()
    source = source.replace("is_empty(tmp_path)", "is_empty(tmp_path, monkeypatch)")
    source = source.replace('os.environ["HOME"] = str(tmp_path)', 'monkeypatch.setenv("HOME", str(tmp_path))')
    kiln.write("tests/test_profile.py", source)
    api.run(report_of(kiln, "tests/test_profile.py"))
    assert api.get("/hazards")["items"] == []


def test_a_shared_server(api, kiln):
    with developers_server(kiln) as port:
        api.run(report_of(kiln, "tests/test_catalog.py"))
        assert list(hazards(api, "shared_server").values()) == [{f"localhost:{port}"}] * 4

        api.run(report_of(kiln, "tests/test_catalog.py", fix="g"))
        assert hazards(api, "shared_server", "writes_live_state") == {}


def test_a_hollow_test(api, kiln):
    def upload_runs(times, fix):
        """One real run on each side, sent as many times as it takes for a difference to be no accident."""
        rig(kiln, "unlock")
        in_ci = report_of(kiln, "tests/test_supervisor.py", fix=fix)
        rig(kiln, "lock")
        locally = report_of(kiln, "tests/test_supervisor.py", fix=fix)
        for _ in range(times):  # without the time stamps, by which a repeated report is known
            api.run(TIME_STAMP.sub(b"", in_ci))
            api.run(TIME_STAMP.sub(b"", locally), env="local")
        return [
            test for test in api.tests().values() if any(d["kind"] == "hollow" for d in test["divergences"])
        ]

    (hollow,) = upload_runs(8, fix="")
    assert hollow["name"] == "test_second_burner_exit_is_clean"
    summary = api.get(f"/tests/{hollow['id']}/behaviour")["by_env"]["summary"]
    assert summary == "2 assertions in CI, 0 locally, where ~/live/burner.lock exists."

    assert upload_runs(10, fix="b") == []
    assert api.get("/hazards")["items"] == []
