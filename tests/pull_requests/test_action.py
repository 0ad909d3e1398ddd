"""The step of action.yml that runs Flakeboard, as a runner would start it. .ci/run lints the rest."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.checkouts import laptop, write
from tests.support.quarantining import Keeper
from tests.support.reports import report, sha

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())


@pytest.fixture
def step(github, server, project, tmp_path):
    (tmp_path / "flakeboard").symlink_to(sys.prefix)  # in place of the installed client
    *_, last = ACTION["runs"]["steps"]

    def run(**given):
        inputs = {name: each.get("default") for name, each in ACTION["inputs"].items()}
        inputs |= {"url": server.url, "project": project.name, **given}
        named = {name: re.fullmatch(r"\$\{\{ inputs\.(\w+) }}", value) for name, value in last["env"].items()}
        environ = laptop(tmp_path, "", RUNNER_TEMP=str(tmp_path), **github.job(1, sha(1), 9))
        environ |= {name: inputs[found[1]] for name, found in named.items() if found}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", last["run"]]
        return subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True, text=True, timeout=120)

    return run


def test_it_uploads_and_comments(step, github, project, tmp_path):
    write(tmp_path, {f"my reports/{name}.xml": report({name: "fail"}).decode() for name in "ab"})

    done = step(reports="my reports/a.xml\n\nmy*/b.xml\n", variant="$(exit) pg", options="--shard 'one of 2'")

    assert done.returncode == 0, done.stderr
    (upload,) = project.get("/runs")["items"][0]["uploads"]
    assert (upload["tests"], upload["variant"], upload["shard"]) == (2, "$(exit) pg", "one of 2")
    assert len(github.comments) == 1


def test_it_runs_the_tests_behind_the_gate(step, github, project, tmp_path):
    write(tmp_path, {"test_shop.py": "import os\ndef test_pay():\n    assert not os.path.exists('busy')\n"})
    pytest_on_main = {"run": "pytest -q", "comment": "false", "gate": "true"}
    pytest_on_main["options"] = "--branch main --trigger push"

    assert step(**pytest_on_main).returncode == 0
    (tmp_path / "busy").touch()
    assert step(**pytest_on_main).returncode == 1
    Keeper(project).put()
    assert (done := step(**pytest_on_main)).returncode == 0, done.stderr
    assert github.requests == []
