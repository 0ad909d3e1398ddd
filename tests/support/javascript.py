"""Real JavaScript projects, on the oldest and the newest runners that `make javascript` installs."""

import json
import os
import shutil
import subprocess
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from flakeboard.client.reports import read_here
from flakeboard.domain.failures.signatures import signature_of
from flakeboard.domain.hazards.observations import parse_observation, parse_run_record
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.runner.injection import inject
from flakeboard.runner.javascript.preloading import JavaScriptSteering
from tests.support.checkouts import checkout
from tests.support.requirements import lacking

OLDEST = Path(__file__).parents[1] / "javascript"
VERSIONS = {"oldest": OLDEST, "newest": OLDEST / "newest"}
RUNNERS = ("node", "jest", "vitest", "playwright")

_COMMANDS = {
    "node": "node --test --test-reporter=junit --test-reporter-destination=junit.xml",
    "jest": "jest",
    "vitest": "vitest run",
    "playwright": "playwright test",
}
_DOWN = "module.exports = async () => { if (process.env.ALSO === 'teardown') throw new Error('a leak') }"
_SETTINGS = {
    "node": {},
    "jest": {
        "jest.config.js": "module.exports = {globalTeardown: './down.cjs', reporters: ['default', "
        "'jest-junit'], transform: {}, maxWorkers: 1}"
    },
    "vitest": {
        "vitest.config.mjs": "export default {cacheDir: process.env.TMPDIR, test: {globalSetup: './up.mjs', "
        "reporters: ['default', 'junit'], outputFile: 'junit.xml'}}",
        "up.mjs": "export { default as teardown } from './down.cjs'",
    },
    "playwright": {
        "playwright.config.js": "module.exports = {globalTeardown: './down.cjs', workers: 1, "
        "reporter: [['line'], ['junit', {outputFile: 'junit.xml'}]], use: {screenshot: 'only-on-failure', "
        "baseURL: process.env.SHOP, launchOptions: {executablePath: process.env.CHROMIUM}}}"
    },
}
_REQUIRE = "import {createRequire} from 'node:module'; const require = createRequire(import.meta.url);"
# After its first line, a test file reads the same for every runner.
_FIRST_LINES = {
    "node": "import {after as afterAll, before as beforeAll, beforeEach, describe, test} from 'node:test';"
    f"import assert from 'node:assert'; const same = assert.strictEqual; {_REQUIRE}",
    "jest": "const same = (one, other) => expect(one).toBe(other), assert = require('node:assert');",
    "vitest": "import {afterAll, assert, beforeAll, beforeEach, describe, expect, test} from 'vitest';"
    f"const same = (one, other) => expect(one).toBe(other); {_REQUIRE}",
    "playwright": "const {expect, test} = require('@playwright/test'), {afterAll, beforeAll, beforeEach, "
    "describe} = test, same = (one, other) => expect(one).toBe(other), assert = (it) => same(it, true);",
}


def require_runners(version="oldest"):
    """The PATH on which that version's Node comes first."""
    folder = VERSIONS[version]
    programs = [folder / "node_modules/.bin", *([] if folder == OLDEST else [folder / ".node/bin"])]
    if not (shutil.which("node") and all(each.is_dir() for each in programs)):
        lacking(f"Node and the {version} JavaScript runners", "Install Node, and run `make javascript`.")
    return os.pathsep.join([*map(str, programs), os.environ["PATH"]])


@dataclass
class Attempt:
    key: str
    name: str
    outcome: Outcome
    retry: int
    assertions: int | None
    observed: object
    failure: object
    stand_in: bool

    @property
    def signature(self):
        return self.failure and signature_of(self.failure)


def attempts_of(reading: ParsedReports):
    return [
        Attempt(
            reading.tests[test].key,
            reading.tests[test].names.name,
            reading.outcome[position],
            reading.retry[position],
            reading.assertions.get(position),
            parse_observation(reading.observed.get(position)),
            reading.failures.get(position),
            reading.tests[test].names.stand_in,
        )
        for position, test in enumerate(reading.test)
    ]


@dataclass
class Run:
    code: int
    output: str
    own: list[Attempt]  # in the runner's own report
    seen: list[Attempt] = ()  # in the probe's
    record: object = None
    blocker: str | None = None

    def all(self, title):
        return [attempt for attempt in self.seen if attempt.name.endswith(title)]

    def __getitem__(self, title):
        (attempt,) = self.all(title)
        return attempt


class Project:
    """`tests` has the bodies of test files by their stem."""

    def __init__(self, parent, runner, version, tests, files=None):
        path = require_runners(version)
        self.runner, self.version, self.command = runner, version, _COMMANDS[runner].split()
        self.suffix = ".test.mjs" if runner in ("node", "vitest") else ".test.js"
        common = {
            "package.json": json.dumps({"scripts": {"test": _COMMANDS[runner]}}),
            ".gitignore": "node_modules\njunit.xml\nlive/\ntest-results/\n.vitest*\n",
            "down.cjs": _DOWN,
        }
        written = {stem + self.suffix: f"{_FIRST_LINES[runner]}\n{body}" for stem, body in tests.items()}
        self.folder = checkout(parent / "shop", common | _SETTINGS[runner] | written | (files or {}))
        (self.folder / "node_modules").symlink_to(VERSIONS[version] / "node_modules")
        (parent / "tmp").mkdir()
        self.env = {"PATH": path, "HOME": str(parent / "home"), "TMPDIR": str(parent / "tmp")}
        self.env["npm_config_update_notifier"] = "false"

    def run_plainly(self, *arguments, env=None):
        report = self.folder / "junit.xml"
        report.unlink(missing_ok=True)
        done = subprocess.run(
            [*self.command, *arguments],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        is_written = report.exists() and report.stat().st_size
        own = attempts_of(read_here([("junit.xml", report)], False)) if is_written else []
        return Run(done.returncode, done.stdout + done.stderr, own)

    def run(self, *arguments, env=None, seed=None, observe=True, **steering):
        options = {"seed": seed, "observe": observe, "javascript": JavaScriptSteering(**steering)}
        with chdir(self.folder), inject(self.env | (env or {}), **options) as probe:
            run = self.run_plainly(*arguments, env=probe.env)
            reports = probe.reports(crashed=True)
            assert len(reports) == 1, run.output
            reading = read_here([("probe.xml", reports[0])], False)
            run.seen, run.record = attempts_of(reading), parse_run_record(reading.probe)
            run.blocker = next((each.read_text() for each in probe.folder.glob("reports/*.blocker")), None)
        return run
