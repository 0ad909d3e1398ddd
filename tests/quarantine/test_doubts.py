import io
import json
import shlex

import pytest

from flakeboard.domain.runners.jest import SUITE_ERRORS as JEST_SUITE_ERRORS
from flakeboard.junit.reader import read_reports
from flakeboard.runner.doubts import doubt_about_command, doubt_about_reading
from tests.support.checkouts import write


def read(text):
    return read_reports([("junit.xml", io.BytesIO(text.encode()))])


def written_by(runner, cases):
    return read(f'<testsuites name="{runner} tests"><testsuite name="a">{cases}</testsuite></testsuites>')


@pytest.mark.parametrize(
    ("script", "sessions", "doubted"),
    [
        ("cd api && python -m pytest", 1, False),
        ("pytest -k 'a;b' 2>&1 | tee log", 1, False),
        ("pytest \\\n  tests &> log", 1, False),
        ("pip install pytest && pytest", 1, False),
        ("pytest a; .venv/bin/pytest b\n", 2, False),
        ("tsc && npx jest", 0, False),
        ("rimraf reports/jest && jest --clearCache && node_modules/.bin/jest", 0, False),
        ("pytest --version; echo running pytest; pytest", 1, False),
        ("make build && pytest install; exit $?", 1, False),
        ("# it's the tests\nexec pytest -n $(nproc) # all of them\n", 1, False),
        ("pytest # the tests\nmypy", 1, True),
        ("jest -t a#b && tsc", 0, True),
        ("(jest && tsc)", 0, True),
        ("jest; cat <<END\nit's over\nEND", 0, True),
        ("react-scripts test && eslint .", 0, True),
        ("tox -e pytest", 1, True),
        ("tox && pytest", 1, True),
        ("make test", 0, True),
        ("python run_tests.py", 1, True),
        ("pytest a && pytest b", 0, True),
        ("pytest a && pytest b", 1, True),
        ("pytest && mypy", 1, True),
        ("pytest\ncoverage report", 1, True),
        ("npx jest && npx eslint .", 0, True),
        ("node --test; node build.js", 0, True),
        ("pytest && npx vitest run", 1, True),
    ],
)
def test_a_script_is_doubted_if_more_than_tests_may_have_decided_its_code(
    script, sessions, doubted, tmp_path
):
    write(tmp_path, {"ci/plain": script, "ci/program": f"#!/usr/bin/env bash\n{script}"})
    for command in (["/bin/bash", "-ec", script], ["bash", "-o", "pipefail", "ci/plain"], ["ci/program"]):
        for wrapper in ([], ["timeout", "600"]):
            assert bool(doubt_about_command([*wrapper, *command], sessions, tmp_path)) is doubted, command


def test_a_runner_that_is_itself_a_shell_script_is_not_read(tmp_path):
    write(tmp_path, {"node_modules/.bin/jest": "#!/bin/sh\nif true; then exec node ../jest; jest; fi"})
    assert doubt_about_command(["node_modules/.bin/jest"], 0, tmp_path) is None


JEST_THRESHOLD = "module.exports = {coverageThreshold: {global: {lines: 90}}}"
VITEST_THRESHOLD = "export default {test: {coverage: {thresholds: {lines: 90}}}}"
JEST_PACKAGE = {"jest.config.js": JEST_THRESHOLD, "package.json": '{"scripts": {"test": "jest"}}'}
ALWAYS_MEASURED = '{"jest": {"collectCoverage": true, "coverageThreshold": {}}}'


@pytest.mark.parametrize(
    ("command", "files", "doubted"),
    [
        ("npx jest --coverage", {"jest.config.js": JEST_THRESHOLD}, True),
        ("npx jest --coverage -c ci.js", {"ci.js": JEST_THRESHOLD}, True),
        ("npx jest --coverage", {}, False),
        ("npx jest@29.7 --coverage", {"jest.config.js": JEST_THRESHOLD}, True),
        ("npm test -- --coverage", JEST_PACKAGE, True),
        ("npm test --coverage", JEST_PACKAGE, False),
        ("npm test -- -t 'a && b'", JEST_PACKAGE, False),
        ("yarn run test --coverage", JEST_PACKAGE, True),
        ("node node_modules/jest/bin/jest.js --coverage", JEST_PACKAGE, True),
        ("ci/test --coverage", JEST_PACKAGE | {"ci/test": '#!/bin/sh\nnpm test -- "$@"'}, True),
        ("ci/test", JEST_PACKAGE | {"ci/test": '#!/bin/sh\nnpm test -- "$@"'}, False),
        ("sh -c 'jest $*' sh --coverage", JEST_PACKAGE, True),
        ("npx jest --coverageDirectory=out", {"jest.config.js": JEST_THRESHOLD}, False),
        ("npx jest", {"package.json": ALWAYS_MEASURED}, True),
        ("npx jest", {"package.json": ALWAYS_MEASURED.replace("true", "false")}, False),
        ("npx jest --coverage=false", {"package.json": ALWAYS_MEASURED}, False),
        ("npx vitest run --coverage", {"vite.config.ts": VITEST_THRESHOLD}, True),
        ("npx vitest run", {"vite.config.ts": VITEST_THRESHOLD}, False),
        ("npx vitest run --coverage.enabled --coverage.thresholds.lines=90", {}, True),
        ("npx c8 --check-coverage mocha", {}, True),
        ("npx nyc mocha", {".nycrc.json": '{"check-coverage": true}'}, True),
        ("npx nyc mocha", {"package.json": '{"nyc": {"check-coverage": false}}'}, False),
        ("node --test --test-coverage-lines=90", {}, True),
    ],
)
def test_a_coverage_threshold_is_doubted_while_it_is_in_force(command, files, doubted, tmp_path):
    write(tmp_path, files)
    assert bool(doubt_about_command(shlex.split(command), 0, tmp_path)) is doubted


@pytest.mark.parametrize(
    ("command", "scripts", "doubted"),
    [
        ("npm test", {"pretest": "tsc", "test": "jest"}, False),
        ("npm test", {"test": "jest && eslint ."}, True),
        ("npm test -- --ci", {"test": "mocha", "posttest": "eslint ."}, True),
        ("yarn check", {"check": "yarn unit && tsc", "unit": "vitest run"}, True),
        ("pnpm run --silent check", {"check": "tsc && pnpm unit", "unit": "vitest run"}, False),
        ("npm t", {"test": "jest && eslint ."}, True),
        ("bun run test", {"test": "jest && eslint ."}, True),
        ("bun test", {"test": "jest && eslint ."}, False),
        ("node --run test", {"test": "jest && eslint ."}, True),
        ("npm test", {"test": "npm test"}, False),
        ("npm test", None, False),
    ],
)
def test_a_packages_scripts_are_followed(command, scripts, doubted, tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    assert bool(doubt_about_command(shlex.split(command), 0, tmp_path)) is doubted
    from_above = ["sh", "-c", f"cd {tmp_path.name} && {command}"]
    assert bool(doubt_about_command(from_above, 0, tmp_path.parent)) is doubted


@pytest.mark.parametrize("command", ["npm --prefix web test", "yarn --cwd=web test", "pnpm -C web run test"])
def test_a_package_in_another_folder_is_followed(command, tmp_path):
    write(tmp_path, {"web/package.json": '{"scripts": {"test": "jest && eslint ."}}'})
    assert "eslint" in doubt_about_command(shlex.split(command), 0, tmp_path)


@pytest.mark.parametrize(
    ("script", "doubted"),
    [
        ("npm test --workspaces", True),
        ("npm -w web test", True),
        ("pnpm -r test", True),
        ("pnpm --filter=web run unit", True),
        ("yarn workspaces foreach -A run test", True),
        ("bun run --filter '*' test", True),
        ("npx nx run-many -t test", True),
        ("pnpm -r test && tsc", True),
        ("pnpm -r build && jest", False),
        ("npm test -- -w 2", False),
        ("yarn test -w 2", False),
    ],
)
def test_tests_run_through_workspaces_are_doubted(script, doubted, tmp_path):
    write(tmp_path, {"package.json": '{"scripts": {"test": "jest"}}'})
    assert bool(doubt_about_command(["sh", "-c", script], 0, tmp_path)) is doubted


def test_jests_report_is_trusted_only_if_it_would_show_a_file_that_failed_to_load(tmp_path):
    reading = written_by("jest", '<testcase name="pay"/>')
    assert JEST_SUITE_ERRORS in doubt_about_reading(reading, {}, tmp_path)
    assert doubt_about_reading(reading, {JEST_SUITE_ERRORS: "true"}, tmp_path) is None
    (tmp_path / "package.json").write_text('{"jest-junit": {"reportTestSuiteErrors": "true"}}')
    assert doubt_about_reading(reading, {}, tmp_path) is None


@pytest.mark.parametrize(
    ("case", "doubted"),
    [('time="0">', True), ('time="0.0005">', False), ('time="0"><skipped/>', False)],
)
def test_vitests_pass_in_no_time_is_a_dead_worker(case, doubted, tmp_path):
    reading = written_by("vitest", f'<testcase classname="a.test.js" name="other" {case}</testcase>')
    assert bool(doubt_about_reading(reading, {}, tmp_path)) is doubted


def test_errors_outside_a_test_are_stand_ins():
    late = '<!-- Error: Test "pay" at a.test.js:4:1 generated asynchronous activity after the test ended. -->'
    node = read(
        f'<testsuites><testcase name="pay" classname="test"/>{late}<!-- duration_ms 4 --></testsuites>'
    )
    hook = "Test execution failure: could be caused by test hooks like 'afterAll'."
    jest = written_by(
        "jest", f'<testcase name="pay"/><testcase name=" {hook}"><failure>x</failure></testcase>'
    )
    vitest = written_by(
        "vitest",
        '<testcase classname="a.test.js" name="pay" time="0.02"/>'
        '<testcase classname="vitest unhandled errors" name="Unhandled Rejection: stray" time="0">'
        '<error message="stray" type="Error"/></testcase>',
    )
    for reading in (node, jest, vitest):
        assert [test.names.stand_in for test in reading.tests] == [False, True]
        assert list(reading.failures) == [1]
