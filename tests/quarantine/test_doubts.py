import io
import json
import shlex

import pytest

from flakeboard.junit.reader import read_reports
from flakeboard.runner.doubts import JEST_SUITE_ERRORS, doubt_about_reading
from flakeboard.runner.scripts import doubt_about_script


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
        ("pytest a && pytest b", 1, True),
        ("pytest && mypy", 1, True),
        ("pytest\ncoverage report", 1, True),
        ("npx jest && npx eslint .", 0, True),
        ("node --test; node build.js", 0, True),
        ("pytest && npx vitest run", 1, True),
    ],
)
@pytest.mark.parametrize("wrapper", [[], ["timeout", "600"]])
def test_a_script_is_doubted_if_more_than_tests_may_have_decided_its_code(
    script, sessions, doubted, wrapper, tmp_path
):
    assert bool(doubt_about_script([*wrapper, "/bin/bash", "-ec", script], sessions, tmp_path)) is doubted


@pytest.mark.parametrize(
    ("command", "scripts", "doubted"),
    [
        ("npm test", {"pretest": "tsc", "test": "jest"}, False),
        ("npm test", {"test": "jest && eslint ."}, True),
        ("npm test -- --ci", {"test": "mocha", "posttest": "eslint ."}, True),
        ("yarn check", {"check": "yarn unit && tsc", "unit": "vitest run"}, True),
        ("pnpm run --silent check", {"check": "tsc && pnpm unit", "unit": "vitest run"}, False),
        ("npm test", {"test": "npm test"}, False),
        ("npm test", None, False),
    ],
)
def test_a_packages_scripts_are_followed(command, scripts, doubted, tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    assert bool(doubt_about_script(shlex.split(command), 0, tmp_path)) is doubted
    from_above = ["sh", "-c", f"cd {tmp_path.name} && {command}"]
    assert bool(doubt_about_script(from_above, 0, tmp_path.parent)) is doubted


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
    for reading in (node, jest):
        assert [test.names.stand_in for test in reading.tests] == [False, True]
        assert list(reading.failures) == [1]
