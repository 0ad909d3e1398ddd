"""What fails a JavaScript run besides its tests is recorded, and keeps the gate shut."""

import pytest

from flakeboard.domain.parsed_reports import Outcome
from tests.support.javascript import VERSIONS, Project

FLAKE = "test('pay', () => { throw new Error('the gateway was not ready') }); test('steady', () => {});"
UNLOADABLE = "throw new Error('no such setting');"
HOOK = (
    "describe('cart', () => { afterAll(() => { throw new Error('still locked') }); test('add', () => {}) });"
)
CRASH = "test('explode', () => { process.kill(process.pid, 'SIGKILL'); });"
STRAY = """test('stray', () => { setImmediate(() => Promise.reject(new Error('nobody waited'))); });
test('wait', () => new Promise((done) => setImmediate(() => setImmediate(done))));"""
THRESHOLD = ("--coverage", '--coverageThreshold={"global":{"lines":100}}', "--coverageProvider=v8")
PARTLY_RUN = {"price.js": "exports.price = () => {\n  return 1;\n};\n"}

# By runner: the other test files, and the words of the error that each must give.
TOGETHER = {
    "node": ({"b": UNLOADABLE, "c": HOOK, "d": STRAY}, ["no such setting", "still locked", "nobody waited"]),
    "jest": (
        {"b": UNLOADABLE, "c": HOOK, "d": "require('./price.js'); test('price', () => {});"},
        ["no such setting", "still locked", "threshold"],
    ),
    "vitest": (
        {"b": UNLOADABLE, "c": HOOK, "d": STRAY},
        ["no such setting", "still locked", "nobody waited", "a leak"],
    ),
    "playwright": ({}, ["a leak"]),
}

versions = pytest.mark.parametrize("version", VERSIONS)


def errors_of(run):
    return [f"{each.failure.text} {each.failure.output}" for each in run.seen if each.stand_in]


@versions
@pytest.mark.parametrize("runner", TOGETHER)
def test_each_error_is_recorded_beside_the_tests(tmp_path, runner, version):
    others, words = TOGETHER[runner]
    project = Project(tmp_path, runner, version, {"a": FLAKE, **others}, PARTLY_RUN)
    run = project.run(*THRESHOLD) if runner == "jest" else project.run(env={"ALSO": "teardown"})
    assert [any(each in error for error in errors_of(run)) for each in words] == [True] * len(words), run.seen
    assert (run.code, run["pay"].outcome, run["steady"].outcome) == (1, Outcome.FAILED, Outcome.PASSED)
    assert f"{runner.title()} also had " in run.blocker


@versions
@pytest.mark.parametrize("runner", TOGETHER)
def test_a_crash_fails_the_test_that_was_running_and_loses_no_other(tmp_path, runner, version):
    run = Project(tmp_path, runner, version, {"a": FLAKE + CRASH}).run()
    outcomes = [run[title].outcome for title in ("pay", "steady", "explode")]
    assert outcomes == [Outcome.FAILED, Outcome.PASSED, Outcome.FAILED]
    assert run.blocker == f"{runner.title()} ended abruptly"


@pytest.mark.parametrize(
    ("runner", "option"), [("jest", "--bail"), ("vitest", "--bail=1"), ("playwright", "--max-failures=1")]
)
def test_a_stop_at_the_first_failure_keeps_the_gate_shut(tmp_path, runner, option):
    run = Project(tmp_path, runner, "newest", {"a": FLAKE, "b": FLAKE}).run(option)
    assert (run.record.complete, bool(run.blocker)) == (False, True)


def test_a_coverage_threshold_of_node_is_recorded_and_does_not_measure_the_probe(tmp_path):
    tests = {"a": f"require('./price.js'); {FLAKE}"}
    project = Project(tmp_path, "node", "newest", tests, PARTLY_RUN)
    options = ("--experimental-test-coverage", "--test-coverage-lines=100")
    assert [each.strip() for each in errors_of(project.run(*options))] == [
        "Error: 66.67% line coverage does not meet threshold of 100%."
    ]


def test_tests_that_the_probe_cannot_reach_are_recorded_as_not_observed(tmp_path):
    adapter = "module.exports = (...given) => require('jest-circus/runner')(...given)"
    run = Project(tmp_path, "jest", "oldest", {"a": FLAKE}, {"own.js": adapter}).run("--testRunner=./own.js")
    assert [(each.outcome, each.observed) for each in run.seen] == [
        (Outcome.FAILED, None),
        (Outcome.PASSED, None),
    ]
    assert run.record.unseen == (
        "Some tests were not observed, since the probe does not know how this Jest runs them.",
    )
