import pytest

from flakeboard.domain.parsed_reports import Outcome
from tests.support.readings import REPORTS, case, failed, read, sample, stories, story, suite, suites

RUNNERS = sorted(path.stem for path in (REPORTS / "runners").glob("*.xml"))


@pytest.mark.parametrize(
    ("body", "attributes", "mark"),
    [
        ("", {}, "P"),
        ("<skipped/>", {}, "S"),
        ("<skipped/><failure/>", {}, "F"),
        ("<error/>", {}, "F"),
        ('<skipped message="Unable to find executable git"/>', {}, "S"),
        ("", {"status": "run"}, "P"),
        ("<failure/>", {"status": "run"}, "F"),
        ("", {"status": "notrun"}, "S"),
        ("", {"status": "disabled"}, "S"),
        ("<failure/>", {"status": "disabled"}, "F"),
        ("", {"status": "FAILED"}, "F"),
        ("", {"status": "run", "result": "skipped"}, "S"),
        ('<error type="PHPUnit\\Framework\\RiskyTestError"/>', {}, "P"),
        ('<properties><property name="fail" value=""/></properties>', {}, "P"),
    ],
)
def test_a_case_has_the_outcome_that_it_shows(body, attributes, mark):
    assert story(read(suite(case("a", body, **attributes))), "a") == mark


@pytest.mark.parametrize(
    ("report", "test", "mark"),
    [
        ("pytest-xfail", "test_xfail", "S"),
        ("pytest-xfail", "test_xpass", "P"),
        ("pytest-xfail", "test_xpass_strict", "F"),
        ("playwright-retries", "core › expected failure", "S"),
        ("node-test-plain", "todo", "S"),
        ("ctest-plain", "missing_binary", "F"),
        ("ctest-plain", "disabled", "S"),
        ("ctest-plain", "skip", "S"),
        ("googletest-repeat", "DISABLED_Off", "S"),
    ],
)
def test_a_runners_special_outcomes_are_understood(report, test, mark):
    assert story(read(sample(report)), test) == mark


@pytest.mark.parametrize(
    ("report", "names"),
    [
        ("pytest-collection-error", ["tests.test_collect", "tests.test_modskip"]),
        ("gotestsum-package-errors", ["TestMain", "TestMain"]),
        ("mocha-plain", ['hooks "before each" hook for "guarded"']),
        ("vitest-plain", ["c.test.mjs"]),
        ("node-test-plain", ["/repo/c.test.cjs"]),
        ("jest-retry-options", ["c.test.js"]),
        ("ctest-plain", []),
        ("pytest-xdist-worker-exit", []),
    ],
)
def test_stand_ins_are_told_from_tests(report, names):
    assert [test.names.name for test in read(sample(report)).tests if test.names.stand_in] == names


def test_an_error_directly_under_a_suite_is_a_failed_stand_in():
    reading = read(suites(suite('<error message="no database">trace</error>')))
    assert stories(reading) == [("(suite error)", "F")]
    assert reading.tests[0].names.stand_in
    assert (reading.failures[0].message, reading.failures[0].text) == ("no database", "trace")


def test_surefires_nameless_failure_is_a_stand_in():
    assert read(suite(failed(""))).tests[0].names.stand_in


def test_header_totals_are_not_believed():
    assert stories(read(suite(case(), tests=173, failures=4))) == [("test_a", "P")]


@pytest.mark.parametrize("report", ["<testsuites/>", sample("pytest-no-tests"), suite(tests=6)])
def test_a_report_with_no_cases_is_accepted_with_a_warning(report):
    reading = read(report)
    assert list(reading.tests) == []
    assert "lists no test cases" in reading.warnings[0]


def test_an_empty_report_among_others_is_routine():
    assert read(suite(tests=0), suite(case())).warnings == []


@pytest.mark.parametrize("report", RUNNERS)
def test_exactly_the_failed_attempts_have_a_failure(report):
    reading = read(sample(report))
    assert list(reading.failures) == [at for at, seen in enumerate(reading.outcome) if seen is Outcome.FAILED]


@pytest.mark.parametrize("report", [name for name in RUNNERS if name != "pytest-no-tests"])
def test_the_runner_is_recognised_even_when_its_root_is_renamed(report):
    runner = report.split("-")[0].replace("gotestsum", "go")
    renamed = sample(report)
    for default in (
        b"pytest tests",
        b"pytest",
        b"jest tests",
        b"vitest tests",
        b"Mocha Tests",
        b"nextest-run",
    ):
        renamed = renamed.replace(b'name="%s"' % default, b'name="shop"')
    assert read(sample(report)).producers == (runner,)
    assert read(renamed.replace(b'id="" name=""', b'id="7" name="shop"')).producers == (runner,)
