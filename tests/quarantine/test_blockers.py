import io
import json
import shlex

import pytest

from flakeboard.domain.runners.jest import SUITE_ERRORS as JEST_SUITE_ERRORS
from flakeboard.junit.reader import read_reports
from flakeboard.runner import blockers
from flakeboard.runner.scripts import steps_of
from tests.support.checkouts import write


def read(text):
    return read_reports([("junit.xml", io.BytesIO(text.encode()))])


def written_by(runner, cases):
    return read(f'<testsuites name="{runner} tests"><testsuite name="a">{cases}</testsuite></testsuites>')


def blocker(command, folder, producers=(), **options):
    return blockers.of_command(steps_of(command, folder), producers, **options)


@pytest.mark.parametrize(
    ("script", "blocked"),
    [
        ("cd api && python3.12 -m pytest", False),
        ("(cd api && uv run --locked coverage run -m pytest)", False),
        ("pytest -k 'a;b' 2>&1 |\n tee -a log", False),
        ("pytest \\\n  tests &> log", False),
        ("pip install pytest && pytest", False),
        ("tsc && CI=1 npx --yes jest", False),
        ("rimraf reports/jest && jest --clearCache && node_modules/.bin/jest", False),
        ("pytest --version; echo running pytest; pytest", False),
        ("make build && pytest; exit $?", False),
        ("# it's the tests\nexec pytest -n $(nproc) # all of them\n", False),
        ("docker compose run --rm test sh -c 'bundle exec rspec'", False),
        ("xvfb-run -s '-screen 0' pnpm exec playwright test", False),
        ("go test -v ./... 2>&1 | go-junit-report > log", False),
        ("php -d memory_limit=-1 vendor/bin/phpunit", False),
        ("./gradlew jvmTest", False),
        ("dotnet test", False),
        ("sh ./gradlew test", False),
        ("yarn run jest", False),
        ("tsc && npx craco test", False),
        ("cd build && ./unit_tests --gtest_output=xml", False),
        ("pytest # the tests\nmypy", True),
        ("jest -t a#b && tsc", True),
        ("(jest && tsc)", True),
        ("jest; cat <<END\nit's over\nEND", True),
        ("react-scripts test && eslint .", True),
        ("jest | ./check", True),
        ("./check | jest", True),
        ("jest | tee no/such/log", True),
        ("trap ./check EXIT; jest", True),
        (". ./traps; jest", True),
        ("timeout 60 ./check.py jest", True),
        ("./unit_tests && ./lint", True),
        ("tox -e pytest", True),
        ("make test", True),
        ("make test && jest", True),
        ("pytest a && pytest b", True),
        ("npx jest && npx eslint .", True),
        ("node --test; node build.js", True),
        ("./gradlew check", True),
        ("mvn -B verify", True),
        ("mvn install -DskipTests && mvn -B test", False),
        ("mvn verify -DskipTests=false", True),
        ("mvn test -B checkstyle:check", True),
        ("mvn clean test jacoco:report -pl :cart -P ci $MAVEN_CLI_OPTS > log", False),
        ("./gradlew test lint", True),
        ("./gradlew :cart:test jacocoTestCoverageVerification", True),
        ("./gradlew build -x testFixturesJar", True),
        ("./gradlew lint test --tests shop.Cart integrationTest jacocoTestReport -x detekt", False),
        ("cargo nextest run", False),
        ("cargo llvm-cov nextest --fail-under-lines 80", True),
        ("dotnet test /p:CollectCoverage=true /p:Threshold=80", True),
    ],
)
def test_a_script_is_blocked_if_more_than_tests_may_have_decided_its_code(script, blocked, tmp_path):
    files = {"log": "", "traps": "trap ./check EXIT", "gradlew": "exec java", "ci/plain": script}
    write(tmp_path, files | {"ci/program": f"#!/usr/bin/env bash\n{script}"})
    for command in (["/bin/bash", "-ec", script], ["bash", "-o", "pipefail", "ci/plain"], ["ci/program"]):
        for wrapper in ([], ["timeout", "600"]):
            producers = ["jest"] if "jest" in script else []
            assert bool(blocker([*wrapper, *command], tmp_path, producers)) is blocked, command


@pytest.mark.parametrize(
    ("script", "stays_red"),
    [
        ("cd api && tsc && jest || true", False),
        ("jest || echo failed; cd web && npm run build", False),
        ("jest; cp junit.xml out && ls out", False),
        ("jest || ./collect-logs", False),
        ("cd api || exit 1; jest || true", False),
        ("set -e; jest && eslint .; echo done", True),
        ("set -e; (cd api && jest) && eslint .; echo done", True),
        ("set -e; { jest; } && eslint .; echo done", True),
        ("set -e; sh -c jest || true && eslint .; echo done", True),
        ("set -e; ./unit_tests && eslint .; echo done", True),
        ("jest || exit; eslint .", True),
        ("jest || { echo failed; exit; }; eslint .", True),
        ("jest || red=1; if [ -z $red ]; then eslint .; fi", True),
        ("trap 'exit 0' ERR; jest; eslint .", True),
    ],
)
def test_an_exit_code_of_0_is_not_trusted_if_the_failure_may_have_skipped_a_step(script, stays_red, tmp_path):
    assert blocker(["bash", "-c", script], tmp_path, ["jest"]).even_if_green is stays_red


def test_an_unknown_program_is_no_runner_if_another_wrote_the_report(tmp_path):
    assert blocker(["node", "ci.js"], tmp_path, ["unknown"]) is None
    for command in (["node", "ci.js"], ["./dev.py", "test"]):
        assert "Give the gate Jest itself" in blocker(command, tmp_path, ["jest"]).why


def test_a_pytest_that_has_answered_for_itself_may_come_before_another_runner(tmp_path):
    command = ["sh", "-c", "pytest && npx vitest run"]
    assert [bool(blocker(command, tmp_path, probed=probed)) for probed in (True, False)] == [False, True]


def test_a_global_teardown_blocks_a_runner_that_was_not_watched(tmp_path):
    assert blockers.of_settings(["jest"], tmp_path) is None
    write(tmp_path, {"package.json": '{"jest": {"globalTeardown": "./down.js"}}'})
    assert "globalTeardown" in blockers.of_settings(["jest"], tmp_path)
    assert blockers.of_settings(["playwright"], tmp_path) is None


@pytest.mark.parametrize(
    "files",
    [
        {"jest.config.js": "module.exports = {...require('./ci/base')}"},
        {"jest.config.ts": 'import base from "./ci"', "ci/index.ts": "export * from './base.js'"},
        {"package.json": '{"jest": {"preset": "./ci/base.js"}}'},
        {
            "jest.config.js": "module.exports = {preset: 'jest-puppeteer'}",
            "node_modules/jest-puppeteer/jest-preset.js": "require('../../ci/base')",
        },
    ],
)
def test_a_global_teardown_is_found_in_settings_that_are_imported(files, tmp_path):
    write(tmp_path, {"ci/base.js": "require('../ci/base'); module.exports = {globalTeardown: './down.js'}"})
    assert blockers.of_settings(["jest"], tmp_path) is None
    write(tmp_path, files)
    assert "globalTeardown" in blockers.of_settings(["jest"], tmp_path)


def test_a_runner_that_is_itself_a_shell_script_is_not_read(tmp_path):
    write(tmp_path, {"node_modules/.bin/jest": "#!/bin/sh\nif true; then exec node ../jest; jest; fi"})
    assert blocker(["node_modules/.bin/jest"], tmp_path) is None


JEST_THRESHOLD = "module.exports = {coverageThreshold: {global: {lines: 90}}}"
VITEST_THRESHOLD = "export default {test: {coverage: {thresholds: {lines: 90}}}}"
JEST_PACKAGE = {"jest.config.js": JEST_THRESHOLD, "package.json": '{"scripts": {"test": "jest"}}'}
ALWAYS_MEASURED = '{"jest": {"collectCoverage": true, "coverageThreshold": {}}}'


@pytest.mark.parametrize(
    ("command", "files", "blocked"),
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
def test_a_coverage_threshold_is_blocked_while_it_is_in_force(command, files, blocked, tmp_path):
    write(tmp_path, files)
    assert bool(blocker(shlex.split(command), tmp_path)) is blocked


@pytest.mark.parametrize(
    ("command", "scripts", "blocked"),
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
        ("npm test", {"test": "npm test"}, True),
        ("npm test", None, True),
    ],
)
def test_a_packages_scripts_are_followed(command, scripts, blocked, tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    assert bool(blocker(shlex.split(command), tmp_path)) is blocked
    from_above = ["sh", "-c", f"cd {tmp_path.name} && {command}"]
    assert bool(blocker(from_above, tmp_path.parent)) is blocked


@pytest.mark.parametrize("command", ["npm --prefix web test", "yarn --cwd=web test", "pnpm -C web run test"])
def test_a_package_in_another_folder_is_followed(command, tmp_path):
    write(tmp_path, {"web/package.json": '{"scripts": {"test": "jest && eslint ."}}'})
    assert "eslint" in blocker(shlex.split(command), tmp_path).why


@pytest.mark.parametrize(
    ("script", "blocked"),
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
def test_tests_run_through_workspaces_are_blocked(script, blocked, tmp_path):
    write(tmp_path, {"package.json": '{"scripts": {"test": "jest"}}'})
    assert bool(blocker(["sh", "-c", script], tmp_path)) is blocked


def test_jests_report_is_trusted_only_if_it_would_show_a_file_that_failed_to_load(tmp_path):
    reading = written_by("jest", '<testcase name="pay"/>')
    assert JEST_SUITE_ERRORS in blockers.of_report(reading, {}, tmp_path)
    assert blockers.of_report(reading, {JEST_SUITE_ERRORS: "true"}, tmp_path) is None
    (tmp_path / "package.json").write_text('{"jest-junit": {"reportTestSuiteErrors": "true"}}')
    assert blockers.of_report(reading, {}, tmp_path) is None


@pytest.mark.parametrize(
    ("case", "blocked"),
    [('time="0">', True), ('time="0.0005">', False), ('time="0"><skipped/>', False)],
)
def test_vitests_pass_in_no_time_is_a_dead_worker(case, blocked, tmp_path):
    reading = written_by("vitest", f'<testcase classname="a.test.js" name="other" {case}</testcase>')
    assert bool(blockers.of_report(reading, {}, tmp_path)) is blocked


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
