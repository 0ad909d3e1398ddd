"""`run --repeat-new` with a real pytest, git and server."""

import json
import shlex
import shutil

import pytest

from flakeboard.runner.outputs import sparing_outputs
from tests.support import javascript
from tests.support.checkouts import call, checkout, commit, git, laptop, write
from tests.support.reports import report
from tests.support.servers import serving

COUNTING = """
import os, pathlib
def times(name):
    log = pathlib.Path(os.environ["COUNTS"], name)
    with log.open("a") as opened:
        opened.write("x")
    return len(log.read_text())
"""
MAIN = {
    "counting.py": COUNTING,
    ".gitignore": "__pycache__\n",
    "test_far.py": "from counting import times\ndef test_far():\n    assert times('far')\n",
    "test_cart.py": """
from counting import times
cart, prices = [], {}
def test_add():
    cart.append(1)
    assert cart
def test_total():
    assert cart
def test_no_sale():
    assert not prices
def test_known():
    assert times('known')
""",
}
CHANGE = {
    "test_cart.py": MAIN["test_cart.py"] + "def test_sale():\n    prices['sale'] = 1\n",
    "test_new.py": """
from counting import times
def test_racy():
    assert times('racy') % 3, 'lost the race'
def test_steady():
    assert times('steady')
""",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with serving(folder, FLAKEBOARD_DATABASE_URL=f"sqlite:///{folder}/test.db") as started:
        yield started


@pytest.fixture
def repo(tmp_path):
    return checkout(tmp_path / tmp_path.name, MAIN)


@pytest.fixture
def flakeboard(repo, server, tmp_path):
    def run(*arguments):
        return call(repo, laptop(tmp_path, server.url, COUNTS=str(tmp_path)), *arguments)

    return run


def test_a_change_is_stopped_for_its_own_flakes_and_no_others(flakeboard, repo, server, tmp_path):
    api = server.project(repo.name)
    assert flakeboard("run", "--env", "ci", "--", "pytest").returncode == 0
    api.run(report({"test_known": "retry"}, "test_cart").replace(b"unit", b"pytest"), started_at="")
    git(repo, "switch", "--quiet", "--create", "sale")
    commit(repo, CHANGE)

    options = ["--repeat-new", 3, "--fail-on", "flaky", "--json", "--summary", tmp_path / "summary.md"]
    done = flakeboard("run", "--env", "ci", "--pull-request", 3, *options, "--", "pytest")

    answer = json.loads(done.stdout)
    assert (done.returncode, answer["exit_code"], answer["command_codes"]) == (1, 1, [0]), done.stderr
    found = {each["test"].partition("::")[2]: each for each in answer["repeats"]["tests"]}
    assert {name: each["result"] for name, each in found.items()} == {
        "test_add": "passed",
        "test_total": "unsteady",  # it has always needed test_add
        "test_no_sale": "flaky",  # the new test_sale pollutes it
        "test_sale": "passed",
        "test_racy": "flaky",
        "test_steady": "passed",
    }
    assert [name for name, each in found.items() if each["checks_nothing"]] == ["test_sale"]
    assert answer["repeats"]["known_flaky"] == ["test_cart.py::test_known"]
    assert [len((tmp_path / name).read_text()) for name in ("far", "known", "steady")] == [2, 2, 4]
    for said in (
        "8 passed",
        "lost the race",
        "rules out a flake rate above 63%",
        "without a single assertion",
    ):
        assert said in done.stderr
    for said in ("2 made flaky", "test_new.py::test_racy", found["test_racy"]["command"], "rules out"):
        assert said in (tmp_path / "summary.md").read_text()
    assert api.get("/pull-requests/3")["headline"] == "2 made flaky"
    assert api.tests()["test_racy"]["attempts"] == {"passed": 1, "failed": 0, "skipped": 0}

    words = shlex.split(found["test_no_sale"]["command"])
    replayed = flakeboard(*words[words.index("hunt") :])
    assert "assert not {'sale': 1}" in replayed.stdout + replayed.stderr


def test_with_no_run_to_compare_with_git_tells_what_is_new_and_time_is_kept(flakeboard, repo):
    (repo / "test_far.py").write_text(MAIN["test_far.py"] + "def test_new():\n    assert times('new') == 1\n")

    done = flakeboard("run", "--repeat-new", 1, "--", "pytest")
    assert done.returncode == 0
    assert "1 new test and 1 older test" in done.stderr
    assert "test_far.py::test_new: failed 1 of 1 repeat" in done.stderr

    done = flakeboard("run", "--repeat-new", 1, "--repeat-budget", "0.01s", "--", "pytest", "test_far.py")
    assert done.returncode == 1
    assert "Raise --repeat-budget" in done.stderr
    assert "rules out" not in done.stderr


@pytest.mark.parametrize(
    "line",
    ["run --fail-on flaky -- true", "upload --fail-on flaky a.xml", "run --repeat 2 --repeat-new 2 -- true"],
)
def test_options_that_cannot_work_are_refused(flakeboard, line):
    done = flakeboard(*line.split())
    assert (done.returncode, "--repeat-new" in done.stderr.splitlines()[-1]) == (2, True)


OLD_SCRIPT = """
const fs = require('node:fs'), log = (name) => `${process.env.COUNTS}/${name}`;
const times = (name) => (fs.appendFileSync(log(name), 'x'), fs.readFileSync(log(name)).length);
describe('cart', () => { test('works', () => same(times('old') > 0, true)); });
"""
NEW_SCRIPT = """
describe('sale', () => { test('works', () => same(times('racy') % 3 > 0, true)); test('opens', () => {}); });
"""
# The runner keeps these in order, so the second may rely on the first.
STEPS = {
    "node": "test('journey', async (t) => { let user; await t.test('logs in', () => same(user = 1, 1));"
    "await t.test('pays', () => same(user, 1)); });",
    "playwright": "describe.serial('journey', () => { let user; test('logs in', () => same(user = 1, 1));"
    "test('pays', () => same(user, 1)); });",
}


@pytest.mark.parametrize("runner", javascript.RUNNERS)
def test_a_new_javascript_flake_is_stopped(runner, server, tmp_path):
    files = {"cart": OLD_SCRIPT, "far": "test('works', () => same(1, 1));"}
    project = javascript.Project(tmp_path, runner, "oldest", files)
    environ = laptop(tmp_path, server.url, COUNTS=str(tmp_path), FLAKEBOARD_PROJECT=runner) | project.env
    assert call(project.folder, environ, "run", "--env", "ci", "--", *project.command).returncode == 0
    git(project.folder, "switch", "--quiet", "--create", "sale")
    cart = project.folder / f"cart{project.suffix}"
    commit(project.folder, {cart.name: cart.read_text() + NEW_SCRIPT + STEPS.get(runner, "")})

    options = ["--env", "ci", "--repeat-new", 3, "--fail-on", "flaky", "--json"]
    done = call(project.folder, environ, "run", *options, "--", *project.command)

    tests = json.loads(done.stdout)["repeats"]["tests"]
    found = {each["test"].removeprefix(f"{cart.name}::"): each for each in tests}
    steps = {f"journey > {step}": (True, "passed") for step in ("logs in", "pays") if runner in STEPS}
    assert {name: (each["new"], each["result"]) for name, each in found.items()} == {
        "cart > works": (False, "passed"),
        "sale > works": (True, "flaky"),
        "sale > opens": (True, "passed"),
        **steps,
    }, done.stderr
    assert done.returncode == 1
    assert [name for name, each in found.items() if each["checks_nothing"]] == ["sale > opens"]
    assert f"hunt '{cart.name}::sale > works' --replay" in done.stderr
    assert (project.folder / "junit.xml").read_text().count("<testcase") == len(found) + 1  # the whole run's


def test_only_what_the_run_wrote_for_later_steps_is_put_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = {"web/test-results/a/shot.png": "red", "out/unit.xml": "<testsuite/>", "named.txt": "whole"}
    others = {"web/package.json": "{}", "src/coverage/plan.py": "draft", "pom.xml": "<project/>"}
    write(tmp_path, outputs | others)

    with sparing_outputs(["named.txt"], since=0):
        write(tmp_path, dict.fromkeys(outputs | others, "later"))
        shutil.rmtree(tmp_path / "web/test-results")

    kept = {name: (tmp_path / name).read_text() for name in outputs | others}
    assert kept == outputs | dict.fromkeys(others, "later")
