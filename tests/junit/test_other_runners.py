import pytest

from flakeboard.domain.names import TestName
from flakeboard.domain.runners import hidden_retries_advice
from tests.support.readings import case, failed, keys, read, stories, suite

RAISED = '<failure message="no">Traceback (most recent call last):\nAssertionError: no</failure>'


@pytest.mark.parametrize("parameters", ["(i=2)", "[large]", "[large] (i=2, j='a')", "(&lt;subtest>)"])
def test_failed_unittest_subtests_are_one_failure_of_their_test(parameters):
    red = suite(case("test_a (i=1)", RAISED, time=1), case(f"test_a {parameters}", RAISED, time=2))
    reading = read(red)
    assert (stories(reading), reading.seconds) == ([("test_a", "F")], [3])
    assert "In subtest test_a (i=1)" in reading.failures[0].text
    assert keys(red) == keys(suite(case("test_a")))


def test_a_failed_subtest_outranks_its_tests_own_pass():
    assert stories(read(suite(case("test_a (i=1)", RAISED), case("test_a")))) == [("test_a", "F")]


def test_parameters_from_other_languages_are_no_subtests():
    assert stories(read(suite(failed("testA [1]"), failed("testA [2]")))) == [
        ("testA [1]", "F"),
        ("testA [2]", "F"),
    ]


@pytest.mark.parametrize(
    ("classname", "name"), [("unittest.loader._FailedTest", "test_shop"), ("setUpClass (test_shop", "Cart)")]
)
def test_unittests_failures_to_import_or_set_up_are_stand_ins(classname, name):
    assert read(suite(case(name, RAISED, classname))).tests[0].names.stand_in


def test_cucumber_is_known_to_hide_retries():
    (advice,) = hidden_retries_advice(read(suite(case("pays"), name="Cucumber")).producers)
    assert "--retry" in advice


@pytest.mark.parametrize("name", ["sums - #1.2", "sums - Examples - Example #1.2", "sums -- @1.2 "])
def test_the_examples_of_a_scenario_outline_are_one_family(name):
    assert TestName("Cucumber", "Cart", name).family == ("Cucumber", "Cart", "sums")
