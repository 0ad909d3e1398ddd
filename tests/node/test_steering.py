"""Choosing, ordering, shuffling and listing the tests of each JavaScript runner."""

import pytest

from flakeboard.domain.parsed_reports import Outcome
from tests.support.javascript import RUNNERS, VERSIONS, Project

FILE = """
const ran = (name) => require('node:fs').appendFileSync(`${process.env.TMPDIR}/log`, `${name}\\n`);
for (const name of ['one', 'two', 'three']) test(`STEM ${name}`, () => ran(`STEM ${name}`));
describe('group', () => {
  beforeAll(() => ran('STEM hook'));
  for (const name of ['four', 'five']) test(`STEM ${name}`, () => ran(`STEM ${name}`));
});
"""


@pytest.fixture(scope="module", params=[f"{runner}-{version}" for runner in RUNNERS for version in VERSIONS])
def project(request, tmp_path_factory):
    runner, version = request.param.split("-")
    tests = {stem: FILE.replace("STEM", stem) for stem in "ab"}
    return Project(tmp_path_factory.mktemp(runner), runner, version, tests)


def executed(project, **steering):
    """By the tests' own account."""
    log = project.folder.parent / "tmp/log"
    log.write_text("")
    run = project.run(**steering)
    assert run.code == 0, run.output
    return log.read_text().splitlines(), run


def test_chosen_tests_alone_run_in_the_given_order(project):
    a, b = (stem + project.suffix for stem in "ab")
    only = [f"{b}::group > b five", f"{b}::b three", f"{b}::b one", f"{a}::a two"]
    lines, run = executed(project, only=only, observe=False)
    assert lines == ["b hook", "b five", "b three", "b one", "a two"]
    passed = [each.name.split()[-1] for each in run.seen if each.outcome is Outcome.PASSED]
    assert passed == ["five", "three", "one", "two"]
    assert not run.record.observed


def test_a_seed_gives_every_runner_one_order_and_changes_no_key(project):
    lines, shuffled = executed(project, seed="7")
    # Files are named by their runner's suffix, and the order by a hash of the names.
    order = {".test.js": "one two three hook five four", ".test.mjs": "three one two hook five four"}[
        project.suffix
    ]
    assert " ".join(line[2:] for line in lines if line[0] == "a") == order

    lines, listed = executed(project, list=True)
    assert (lines, {each.outcome for each in listed.seen}) == ([], {Outcome.SKIPPED})
    keys = [{each.key for each in attempts} for attempts in (listed.seen, shuffled.seen, shuffled.own)]
    assert (len(keys[0]), keys[0], keys[0]) == (10, keys[1], keys[2])


def test_jests_own_shuffle_gives_each_outcome_to_its_own_test(tmp_path):
    body = "for (const n of [0, 1, 2, 3, 4, 5]) test(`number ${n}`, () => same(n % 2, 0));"
    run = Project(tmp_path, "jest", "oldest", {"a": body}).run("--randomize", "--seed=3")
    outcomes = [(int(each.name[-1]), each.outcome is Outcome.FAILED) for each in run.seen]
    assert outcomes != sorted(outcomes) == [(n, n % 2 == 1) for n in range(6)]
