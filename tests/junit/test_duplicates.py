"""Names that repeat without being retries."""

import pytest

from flakeboard.domain.failures.signatures import signature_of
from tests.support.readings import case, failed, positions, read, sample, stories, story, suite, suites


@pytest.mark.parametrize(
    ("report", "test", "attempts"),
    [
        ("pytest-teardown-error", "test_fail_then_teardown", "F"),
        ("pytest-subtests", "test_fixture_subtests", "F"),
        ("googletest-repeat", "FailTwoChecks", "F"),
        ("vitest-soft", "two soft checks", "F"),
        ("jest-retry-options", "c.test.js", "F"),
    ],
)
def test_one_attempt_written_in_pieces_counts_once(report, test, attempts):
    assert story(read(sample(report)), test) == attempts


@pytest.mark.parametrize(
    ("report", "test", "attempts"),
    [
        ("pytest-keep-duplicates", "test_pass", "PP"),
        ("pytest-keep-duplicates", "test_flaky", "FP"),
        ("pytest-xdist-each", "test_grouped", "PP"),
        ("gotestsum-count", "TestFlaky", "FP"),
        ("nextest-stress", "flaky", "FP"),
    ],
)
def test_repeats_are_independent_attempts_of_one_test(report, test, attempts):
    assert story(read(sample(report)), test) == attempts


@pytest.mark.parametrize(
    ("report", "test"),
    [
        ("jest-plain", "core same"),
        ("jest-plain", "core fail"),
        ("mocha-plain", "core same"),
        ("vitest-plain", "core > same"),
        ("node-test-plain", "same"),
        ("node-test-plain", "fail"),
        ("ctest-plain", "same"),
    ],
)
def test_one_title_used_twice_is_two_tests(report, test):
    reading = read(sample(report))
    assert story(reading, test) == "F P"
    assert "different tests" in reading.warnings[0]


def test_an_unknown_runners_repeated_name_accuses_no_test():
    reading = read(suite(failed(), case()))
    assert story(reading, "test_a") == "F P"
    assert [identity.names.occurrence for identity in reading.tests] == [1, 2]


def test_namesakes_keep_their_keys_whichever_file_finishes_first():
    one, other = suite(failed("same"), case("a")), suite(case("same"), case("b"))

    def failing_key(*files):
        reading = read(suites(*files, name="jest tests"))
        return reading.tests[reading.test[min(reading.failures)]].key

    assert failing_key(one, other) == failing_key(other, one)


def test_playwrights_repeated_suite_is_a_repeat():
    runs = suite(failed(), hostname="webkit"), suite(case(), hostname="webkit")
    assert stories(read(suites(*runs, id="", name=""))) == [("test_a", "FP")]


def test_xcprettys_case_for_each_assertion_is_one_attempt():
    reading = read(suites(suite(failed(message="first"), failed(message="second")), name="Shop.xctest"))
    assert stories(reading) == [("test_a", "F")]
    assert reading.failures[0].text == "first\n\nsecond"


def test_a_teardown_error_is_kept_beside_the_failure_before_it():
    reading = read(sample("pytest-teardown-error"))
    failure = reading.failures[positions(reading, "test_fail_then_teardown")[0]]
    assert "broke on attempt 1" in failure.message
    assert "teardown broke" in failure.text


def test_a_go_parent_shows_the_failure_of_its_subtest():
    reading = read(sample("gotestsum-rerun-fails"))
    parent, leaf = (
        reading.failures[positions(reading, name)[0]] for name in ("TestParam", "TestParam/case_two")
    )
    assert signature_of(parent) == signature_of(leaf) == "TestParam/case_two broke on attempt <n>"


def test_ants_aggregate_beside_its_per_class_files_counts_once():
    stamp, test = "2026-03-01T09:15:00", failed(classname="shop.CartTest", time=0.2)
    own_file = suite(test, name="shop.CartTest", timestamp=stamp)
    aggregate = suites(suite(test, name="CartTest", package="shop", id=0, timestamp=stamp))
    assert stories(read(own_file, aggregate)) == [("test_a", "F")]


def test_the_same_file_sent_twice_counts_once():
    assert stories(read(suite(failed()), suite(failed()))) == [("test_a", "F")]


def test_a_test_in_two_files_ran_twice_in_order_of_time():
    reading = read(
        suite(case(), timestamp="2026-03-01T09:20:00Z"), suite(failed(), timestamp="2026-03-01T09:15:00Z")
    )
    assert stories(reading) == [("test_a", "FP")]
    assert "failed in report-2.xml and passed in report-1.xml" in reading.warnings[0]


def test_childless_cases_in_two_pytest_files_are_not_reruns():
    first, second = (suite(case(time=time), name="pytest", tests=1) for time in (1, 2))
    assert stories(read(first, second)) == [("test_a", "PP")]
