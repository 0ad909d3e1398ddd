"""The gate excuses inside the real JavaScript runners, so whatever is around them goes on."""

import json

import pytest

from tests.support.checkouts import call, laptop
from tests.support.databases import sqlite_only
from tests.support.javascript import RUNNERS, Project
from tests.support.quarantining import Keeper

pytestmark = sqlite_only

TESTS = """
test('pay', () => { throw new Error('the gateway was not ready') });
test('steady', () => {
  if (process.env.ALSO === 'regression') throw new Error('the total is wrong');
});
"""


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_flake_is_excused_unless_something_else_failed_too(server, tmp_path, runner):
    project, api = Project(tmp_path, runner, "newest", {"shop": TESTS}), server.project()
    script = f"{' '.join(project.command)} && echo went on"
    (project.folder / "package.json").write_text(json.dumps({"scripts": {"test": script}}))
    environ = laptop(tmp_path, server.url, FLAKEBOARD_PROJECT=api.name) | project.env

    def run(number, also=""):
        options = ["--gate", "--env", "ci", "--pull-request", number, "--report", "junit.xml"]
        return call(project.folder, environ | {"ALSO": also}, "run", *options, "--", "npm", "test")

    # The history and the quarantine come from the runner's own report.
    project.run_plainly()
    call(project.folder, environ, "upload", "--env", "ci", "--pull-request", 1, "junit.xml")
    Keeper(api).put(next(name for name in api.tests() if name.endswith("pay")))

    done = run(2)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "went on"), done.stderr
    assert [test["attempts"]["failed"] + test["attempts"]["passed"] for test in api.tests().values()] == [
        2,
        2,
    ]

    done = run(3, "regression" if runner == "node" else "teardown")
    said = "1 of 2 failures is not excused" if runner == "node" else f"{runner.title()} also had an error"
    assert (done.returncode, said in " ".join(done.stderr.split())) == (1, True), done.stderr
