"""Errors outside tests, which the reports of the real JavaScript runners leave out."""

from pathlib import Path

import pytest

from tests.support.checkouts import call, checkout, laptop
from tests.support.databases import sqlite_only
from tests.support.quarantining import Keeper
from tests.support.requirements import lacking

pytestmark = sqlite_only

MODULES = Path(__file__).parents[1] / "javascript/node_modules"
TESTS = """
test('pay', () => { throw new Error('the gateway was not ready') });
test('steady', async () => {
  if (process.env.ALSO === 'stray') Promise.reject(new Error('stray'));
  await new Promise((resolve) => setImmediate(resolve));
});
"""
TEARDOWN = "module.exports = async () => { if (process.env.ALSO === 'teardown') throw new Error('a leak') }"
PROJECTS = {
    "jest": {
        "jest.config.js": "module.exports = {globalTeardown: './down.cjs', reporters: ['jest-junit']}",
        "shop.test.js": TESTS,
    },
    "playwright test": {
        "playwright.config.js": "module.exports = {globalTeardown: './down.cjs', "
        "reporter: [['junit', {outputFile: 'junit.xml'}]]}",
        "shop.test.js": "const { test } = require('@playwright/test');" + TESTS,
    },
    "vitest run": {
        "vitest.config.mjs": "export default {test: {globalSetup: './up.mjs', globals: true, "
        "reporters: ['junit'], outputFile: 'junit.xml'}}",
        "up.mjs": "export { default as teardown } from './down.cjs'",
        "shop.test.js": TESTS,
    },
}


@pytest.mark.parametrize(
    ("runner", "errors"),
    [("jest", ["teardown"]), ("playwright test", ["teardown"]), ("vitest run", ["teardown", "stray"])],
)
def test_a_flake_is_excused_unless_something_outside_the_tests_failed_too(server, tmp_path, runner, errors):
    if not MODULES.is_dir():
        lacking("the JavaScript runners", "Run: npm install --prefix tests/javascript --no-package-lock")
    files = {"package.json": f'{{"scripts": {{"test": "{runner}"}}}}', "down.cjs": TEARDOWN}
    folder, api = checkout(tmp_path / "shop", files | PROJECTS[runner]), server.project()
    (folder / "node_modules").symlink_to(MODULES)

    def run(number, also=""):
        environ = laptop(tmp_path, server.url, FLAKEBOARD_PROJECT=api.name, TMPDIR=str(tmp_path), ALSO=also)
        environ["npm_config_update_notifier"] = "false"
        options = ["--gate", "--env", "ci", "--pull-request", number, "--report", "junit.xml"]
        done = call(folder, environ, "run", *options, "--", "npm", "test")
        return done.returncode, done.stderr

    run(1)
    Keeper(api).put(next(name for name in api.tests() if name.endswith("pay")))
    code, said = run(2)
    assert code == 0, said
    for number, error in enumerate(errors, start=3):
        code, said = run(number, error)
        assert (code, f"Nothing is excused: {runner.split()[0].title()} " in said) == (1, True), said
