"""Hunts with real JavaScript runners. node:test starts quickest, so the whole hunts use it."""

import pytest

from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.parsed_reports import Outcome
from tests.support import javascript
from tests.support.hunting import step

FILES = {
    "display": """
test('shows celsius', () => same(process.env.UNIT ?? 'C', 'C'));
describe('export', () => {
  test('switches', () => { process.env.UNIT = 'F'; });
  test('tidies up', () => { delete process.env.UNIT; });
});
""",
    "store": "test('opens', () => same(1, 1));",
}
PAIR = """
test('shows celsius', () => same(process.env.UNIT ?? 'C', 'C'));
test('switches', () => { process.env.UNIT = 'F'; });
"""
AWKWARD = """
const fs = require('node:fs');
test('ticks', () => { fs.mkdirSync('live', {recursive: true}); fs.writeFileSync('live/schedule', 'x'); });
test('exits', () => process.exit(3));
test('journey', async (t) => {
  await t.test('logs in', () => { globalThis.user = 'ann'; });
  await t.test('is anonymous', () => same(globalThis.user, undefined));
});
"""


def project_for(runner, files, checkout, tmp_path, monkeypatch):
    project = javascript.Project(tmp_path, runner, "oldest", files)
    monkeypatch.chdir(project.folder)
    checkout.environ |= project.env
    return project


@pytest.mark.parametrize("runner", javascript.RUNNERS)
def test_each_runner_follows_an_order_within_and_across_files(runner, checkout, tmp_path, monkeypatch):
    project = project_for(runner, FILES, checkout, tmp_path, monkeypatch)
    display, store = (stem + project.suffix for stem in FILES)
    polluter, opens = f"{display}::export > switches", f"{store}::opens"

    adapter = checkout.adapter(f"{display}::shows celsius", command=project.command)
    polluted = adapter.execute(step(polluter, opens))

    assert len(adapter.suite.tests) == 4
    assert (polluted.trial.outcome, polluted.trial.ran) == (Outcome.FAILED, (opens, polluter))
    assert "F" in polluted.message
    assert adapter.find_leaks(step(polluter).recipe, polluter, 1) == ("$UNIT",)


def test_a_polluter_is_found_and_still_fails_its_verification(checkout, tmp_path, monkeypatch):
    command = project_for("node", {"a": PAIR}, checkout, tmp_path, monkeypatch).command

    found = checkout.hunt("shows celsius", command=command)

    assert (found["finding"], found["polluters"]) == ("order", ["a.test.mjs::switches"])
    assert (found["leaked"], found["cut_short"]) == (["$UNIT"], None)
    assert checkout.hunt("a.test.mjs::shows celsius", "--verify", command=command, code=1)["failures"] == 1


def test_awkward_tests(checkout, tmp_path, monkeypatch):
    command = project_for("node", {"a": AWKWARD}, checkout, tmp_path, monkeypatch).command

    adapter = checkout.adapter("a.test.mjs::journey > is anonymous", command=command)
    assert adapter.run(step()).outcome is Outcome.PASSED
    assert adapter.run(step("a.test.mjs::journey > logs in")).outcome is Outcome.FAILED
    assert adapter.run(step("a.test.mjs::exits")).outcome is None
    assert adapter.left_out == {"a.test.mjs::exits"}

    writer = checkout.adapter("a.test.mjs::ticks", command=command)
    writer.run(step())
    with pytest.raises(InvalidError, match=r"writes live state \(.*live/"):
        writer.run(step())

    with pytest.raises(NotFoundError, match=r"Did you mean: a\.test\.mjs::journey > logs in"):
        checkout.adapter("a.test.mjs::journey > logs", command=command)
