"""`flakeboard run` around, and inside, a project's `npm test`."""

import json
import shlex
import subprocess

from tests.support.checkouts import call, laptop, write
from tests.support.databases import sqlite_only
from tests.support.forking import FLAKEBOARD
from tests.support.javascript import Project

pytestmark = sqlite_only

TESTS = {"shop": "test('pay', () => same(1, 1)); test('refund', () => same(1, 2));"}
OWN_REPORTER = """export default async function* (events) {
  yield '<testsuite name="till">';
  for await (const {type, data} of events) {
    if (/^test:(pass|fail)/.test(type)) yield `<testcase classname="till" name="${data.name}"/>`;
  }
  yield '</testsuite>';
}"""


def runs_of_each(api):
    return {name: sum(test["attempts"].values()) for name, test in api.tests().items()}


def test_one_line_in_package_json_reports_each_run_once(server, tmp_path):
    project, api = Project(tmp_path, "node", "oldest", TESTS), server.project()
    package = {
        "scripts": {"test": shlex.join([*FLAKEBOARD, "run", "--", "node", "--test"])},
        "flakeboard": {"url": server.url, "project": api.name},
    }
    write(project.folder, {"package.json": json.dumps(package)})
    environ = laptop(tmp_path, "") | project.env

    def npm_test(**variables):
        done = subprocess.run(
            ["npm", "test"], cwd=project.folder, env=environ | variables, capture_output=True
        )
        return done.returncode, runs_of_each(api)

    assert npm_test() == (1, {"pay": 1, "refund": 1})
    assert npm_test(FLAKEBOARD_AUTOMATIC="0") == (1, {"pay": 1, "refund": 1})
    outer = call(project.folder, environ, "run", "--", "npm", "test")
    assert (outer.returncode, outer.stderr.count("Stored"), "no report" in outer.stderr) == (1, 1, False)
    assert runs_of_each(api) == {"pay": 2, "refund": 2}


def test_a_given_report_that_names_the_tests_otherwise_keeps_its_history(server, tmp_path):
    project, api = Project(tmp_path, "node", "oldest", TESTS, {"own.mjs": OWN_REPORTER}), server.project()
    environ = laptop(tmp_path, server.url, FLAKEBOARD_PROJECT=api.name) | project.env
    command = ["node", "--test", "--test-reporter=./own.mjs", "--test-reporter-destination=own.xml"]
    done = call(project.folder, environ, "run", "--report", "own.xml", "--", *command)
    assert (done.returncode, done.stderr.count("Stored")) == (1, 1), done.stderr
    assert [test["classname"] for test in api.tests().values()] == ["till", "till"]
