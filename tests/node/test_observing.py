"""What the JavaScript probe records, from one run of an awkward suite on each version of each runner."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from flakeboard.domain.hazards.resources import hazards_of
from flakeboard.domain.parsed_reports import Outcome
from tests.support.browser import chromium
from tests.support.checkouts import git, write
from tests.support.javascript import RUNNERS, VERSIONS, Project

COMMON = r"""
const fs = require('node:fs'), net = require('node:net'), os = require('node:os');
const {execFileSync} = require('node:child_process');
const knock = (port) => new Promise((done) => net.connect(port, '127.0.0.1').on('connect', function () {
  this.destroy(); done();
}));

test('checks twice', () => { same(1, 1); assert(true); });
test('returns early', () => { if (fs.existsSync('live/lock')) return; same(1, 1); });
test('says "hello" & <more>', () => {});
test('compares wrongly', () => { same(140, 100); });
test('reads what is not there', () => { fs.readFileSync('nothing.txt'); });
test.skip('is skipped', () => {});
test('writes', async () => { await fs.promises.writeFile('live/state.json', '{}'); });
test('reads', () => { fs.readFileSync('live/prices.csv'); fs.readFileSync('fixtures/order.txt'); });
test('has a child', () => {
  execFileSync(process.execPath, ['-e', "require('fs').appendFileSync('live/child.log', 'x')"]);
  execFileSync('true');
});
test('uses a server', () => knock(Number(new URL(process.env.SHOP).port)));
test('is tidy', async () => {
  fs.writeFileSync(`${os.tmpdir()}/note.txt`, '');
  const folder = fs.mkdtempSync('live/work-');
  fs.writeFileSync(`${folder}/draft.txt`, '');
  fs.rmSync(folder, {recursive: true});
  fs.mkdirSync('fixtures/out/deep', {recursive: true});
  fs.writeFileSync('fixtures/out/deep/made.txt', '');
  await fs.promises.rm('fixtures/out', {recursive: true});
  require('./live/built.cjs');
  const server = net.createServer().listen(0, '127.0.0.1');
  await new Promise((done) => server.on('listening', done));
  await knock(server.address().port);
  server.close();
  process.env.BORROWED = '1';
  delete process.env.BORROWED;
});
describe('afresh', () => {
  beforeEach(() => { delete process.env.RESET; });
  test('sets what the next test resets', () => { process.env.RESET = '1'; });
  test('is reset', () => {});
});
describe('settings', () => {
  beforeAll(() => { process.env.MODE = 'test'; fs.writeFileSync('live/seeded.json', ''); same(1, 1); });
  beforeEach(() => { process.env.CLEARED = ''; });
  afterAll(() => { delete process.env.CLEARED; });
  test('are read', () => {});
  describe('of "units"', () => test('leak', () => { process.env.UNIT = 'F'; }));
});
"""
UNIT = """
test('has a twin', () => {});
test('has a twin', () => { throw new Error('the second one') });
"""
OWN = {
    "node": UNIT
    + """
test('asserts wrongly', () => { assert(1 + 1 === 3); });
test('matches', (t) => { assert.match('ab', /b/); assert.doesNotMatch('ab', /c/); });
test('rejects', () => assert.rejects(async () => {}));
test('has steps', async (t) => { await t.test('first step', () => same(1, 1)); });
test('is to do', {todo: true}, () => { throw new Error('later') });
describe('side by side', {concurrency: true}, () => {
  for (const name of ['left', 'right']) test(name, () => new Promise((done) => setImmediate(done)));
});
""",
    "jest": UNIT
    + """
test('keeps a snapshot', () => { expect({a: 1}).toMatchSnapshot(); });
test('fakes time and files', () => {
  jest.useFakeTimers();
  const spy = jest.spyOn(fs, 'existsSync'); fs.readFileSync('package.json');
  expect(spy).not.toHaveBeenCalled();
  spy.mockRestore(); jest.useRealTimers();
});
test('throws an object', () => { throw {code: 7} });
test('hangs', () => new Promise(() => {}), 1);
test.failing('is known to fail', () => same(1, 2));
""",
    "vitest": UNIT
    + """
test('keeps a snapshot', () => { expect({a: 1}).toMatchSnapshot(); });
test('has a picture', async ({annotate}) => {
  console.log('drawn'); await annotate('chart', {path: 'fixtures/order.txt'}); same(1, 2);
});
test('skips itself', (context) => { context.skip(); });
test.fails('is known to fail', () => same(1, 2));
let polls = 0;
test('answers', {retry: 2}, () => same(++polls, 2));
describe.concurrent('side by side', () => {
  let meet; const met = new Promise((done) => { meet = done; });
  test('left', () => met);
  test('right', () => meet());
});
""",
    "playwright": """
test('shows the shop', async ({page}) => {
  await page.goto('/');
  await expect(page.locator('h1')).toHaveText('Shop');
  await page.screenshot({path: test.info().outputPath('own.png')});
  same(await page.title(), 'Closed');
});
describe('again', () => {
  describe.configure({retries: 2});
  test('answers', ({}, {retry}) => same(retry, 1));
});
""",
}
JEST_RETRY = "jest.retryTimes(2); let polls = 0; test('answers', () => same(++polls, 2));"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The address of a server that no run has started."""
    folder = tmp_path_factory.mktemp("site")
    write(folder, {"index.html": "<title>Open</title><h1>Shop</h1>"})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module", params=[f"{runner}-{version}" for runner in RUNNERS for version in VERSIONS])
def project(request, tmp_path_factory, shop):
    runner, version = request.param.split("-")
    tests = {"shop": COMMON + OWN[runner]} | ({"retry": JEST_RETRY} if runner == "jest" else {})
    project = Project(tmp_path_factory.mktemp(runner), runner, version, tests, {"fixtures/order.txt": ""})
    write(project.folder, {"live/lock": "", "live/prices.csv": "", "live/built.cjs": ""})
    project.env["SHOP"] = shop
    if runner == "playwright":
        project.env["CHROMIUM"] = chromium()
    return project


@pytest.fixture(scope="module")
def run(project):
    return project.run()


def last_attempts(attempts):
    return {attempt.key: attempt for attempt in attempts}


def test_tests_keep_the_keys_outcomes_and_signatures_of_the_runners_own_report(run):
    own, seen = last_attempts(run.own), last_attempts(run.seen)
    assert len(own) >= 15
    assert {key: (each.name, each.outcome, each.signature) for key, each in seen.items()} == {
        key: (each.name, each.outcome, each.signature) for key, each in own.items()
    }


def test_no_outcome_or_message_changes(project, run):
    def told(attempts):
        texts = (
            (each, each.failure.message + each.failure.text if each.failure else "") for each in attempts
        )
        return {each.key: (each.outcome, re.sub(r"(?m)^ +at .*\n?", "", text)) for each, text in texts}

    plain = project.run_plainly()
    assert (run.code, told(run.own)) == (plain.code, told(plain.own))
    assert "flakeboard" not in re.sub(r"at .*node:internal/flakeboard/.*", "", run.output).replace(
        str(Path(__file__).parents[2]), ""
    )


def test_assertions_are_counted_for_the_test_alone(project, run):
    counts = [run[title].assertions for title in ("checks twice", "returns early", "are read")]
    assert counts == [2, 0, 0]
    assert run["returns early"].observed.found == ("live/lock",)


def test_each_hazard_is_charged_to_its_test_and_nothing_else_is_one(project, run, shop):
    server = f"localhost:{shop.rpartition(':')[2]}"
    expected = {
        "returns early": [("reads_live_state", "live/lock")],
        "writes": [("writes_live_state", "live/state.json")],
        "reads": [("reads_live_state", "live/prices.csv")],
        "has a child": [("writes_live_state", "live/child.log")],
        "uses a server": [("shared_server", server)],
        "are read": [("writes_live_state", "live/seeded.json")],
        "leak": [("writes_live_state", "live/seeded.json"), ("leaks_state", "$UNIT")],
    }
    if project.runner == "playwright":
        expected["shows the shop"] = [("shared_server", server)]
        del expected["leak"][0]  # it runs a suite's hook as part of the first test
    found = {each.name: hazards_of(each.observed) for each in run.seen if each.observed}
    assert {name: [(h.kind, h.resource) for h in its] for name, its in found.items() if its} == {
        run[title].name: hazards for title, hazards in expected.items()
    }
    assert run["reads"].observed.fixtures == ("fixtures/order.txt",)
    assert run["has a child"].observed.unseen == ("What the child process true did was not seen.",)


def test_retries_are_recorded_and_concurrent_tests_are_not_guessed_at(project, run):
    retried = [(each.retry, each.outcome, each.assertions) for each in run.all("answers")]
    assert retried == ([] if project.runner == "node" else [(0, Outcome.FAILED, 1), (1, Outcome.PASSED, 1)])
    concurrent = [(each.observed, each.assertions) for each in run.all("left") + run.all("right")]
    assert concurrent == [(None, None)] * 2 * (project.runner in ("node", "vitest"))
    assert run.record.unseen == ("Tests that ran at the same time in one process were not observed.",) * bool(
        concurrent
    )


def test_failed_tests_alone_leave_the_gate_open_and_the_checkout_clean(project, run):
    assert (run.record.complete, run.record.exit_status, run.blocker) == (True, 1, None)
    assert git(project.folder, "status", "--porcelain") in ("", "?? __snapshots__/")
    if project.runner == "vitest":
        assert re.fullmatch(r"drawn\s+\[\[ATTACHMENT\|/.*\.txt\]\]\s*", run["has a picture"].failure.output)
    if project.runner == "playwright":
        pictures = re.findall(r"\[\[ATTACHMENT\|(.*\.png)\]\]", run["shows the shop"].failure.output)
        assert [Path(each).name for each in pictures] == ["test-failed-1.png"]
