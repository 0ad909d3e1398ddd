import pytest

from flakeboard.domain.failures.signatures import NO_DETAILS, signature_of
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.runners import hidden_retries_advice
from tests.support.readings import case, failed, positions, read, sample, stories, story, suite


@pytest.mark.parametrize(
    ("report", "test", "attempts"),
    [
        ("pytest-rerunfailures", "test_flaky", "Fp"),
        ("pytest-rerunfailures", "test_always_fails", "Fff"),
        ("pytest-rerunfailures", "test_same", "Fff P"),
        ("pytest-rerunfailures-logging", "test_flaky", "Fp"),
        ("pytest-rerunfailures-teardown", "test_pass_then_teardown", "Fff"),
        ("pytest-rerunfailures-teardown", "test_fail_then_teardown", "Fff"),
        ("pytest-rerunfailures-15.0", "test_flaky", "P"),
        ("pytest-rerunfailures-16.6", "test_always_fails", "F"),
        ("pytest-retry", "test_flaky", "P"),
        ("pytest-flaky", "test_flaky", "Fp"),
        ("gotestsum-rerun-fails", "TestFlaky", "Fp"),
        ("gotestsum-rerun-fails", "TestAlwaysFails", "Fff"),
        ("playwright-include-retries", "core › flaky", "Fp"),
        ("playwright-include-retries", "core › fail", "Fff"),
        ("playwright-retries", "core › fail", "F"),
        ("jest-retry-options", "core flaky", "Fp"),
        ("jest-retry-options", "core always fails", "Fff"),
        ("jest-retry-options", "core skip", "S"),
        ("jest-retry", "core flaky", "P"),
    ],
)
def test_each_runners_retries_are_read(report, test, attempts):
    assert story(read(sample(report)), test) == attempts


def test_reruns_follow_the_failure_even_when_written_before_it():
    reading = read(sample("playwright-include-retries"))
    attempts = positions(reading, "core › fail")
    assert [reading.failures[at].message[-9:] for at in attempts] == ["attempt 1", "attempt 2", "attempt 3"]
    assert [reading.seconds[at] for at in attempts] == [0.243, 0.289, 0.338]
    assert reading.failures[attempts[1]].output.startswith("output of fail attempt 2")


@pytest.mark.parametrize("report", ["playwright-include-retries", "pytest-rerunfailures-logging"])
def test_the_output_of_a_passing_retry_is_kept_with_the_failure_before_it_and_with_no_other(report):
    reading = read(sample(report))
    flaky = positions(reading, "core › flaky" if "playwright" in report else "test_flaky")

    kept = {at: each for at, each in reading.failures.items() if each.passing_output}

    assert flaky[0] in kept
    assert all(reading.outcome[at + 1] is Outcome.PASSED for at in kept)
    assert kept[flaky[0]].passing_output != kept[flaky[0]].output


def test_a_passing_retrys_output_is_dropped_where_the_failure_gave_a_secret_away():
    secret = "q7Lm2Xv9Zp4Rt8Wk"
    body = f'<flakyFailure message="password={secret}"/><system-out>tried {secret}</system-out>'

    assert secret not in repr(read(suite(case(body=body))).failures)


def test_a_flake_that_nextest_failed_by_policy_passed_in_the_end():
    body = '<flakyFailure message="boom"/><failure type="flaky failure"/>'
    assert stories(read(suite(case("drains", body)))) == [("drains", "Fp")]


def test_pytest_reruns_are_found_when_xdist_interleaves_them():
    cases = case("a"), case("b"), case("c"), case("a"), failed("b")
    assert stories(read(suite(*cases, name="pytest", tests=3))) == [("a", "Fp"), ("b", "Ff"), ("c", "P")]


@pytest.mark.parametrize("total", [{"tests": 3}, {"tests": 9}, {}])
def test_childless_then_failed_is_no_flake_when_subtests_may_inflate_the_total(total):
    reading = read(suite(case("a"), failed("a"), case("b"), name="pytest", **total))
    assert story(reading, "a") == "Ff"
    assert "reruns or passes" in reading.warnings[0]


def test_a_teardown_error_elsewhere_does_not_hide_a_rerun():
    counted_twice = case("b", '<error message="failed on teardown"/>')
    assert story(read(suite(case("a"), case("a"), counted_twice, name="pytest", tests=3)), "a") == "Fp"


def test_childless_then_passed_is_no_flake_when_the_total_proves_nothing():
    reading = read(sample("pytest-rerunfailures-subtests"))
    assert story(reading, "test_flaky") == "PP"
    assert "reruns or passes" in reading.warnings[0]


def test_the_flaky_plugins_zero_is_an_unknown_duration():
    reading = read(sample("pytest-flaky"))
    assert [reading.seconds[at] for at in positions(reading, "test_flaky")] == [None, 0.021]


def test_an_undescribed_attempt_shows_the_last_failure_and_says_so():
    reading = read(sample("pytest-rerunfailures"))
    first, _, last = (reading.failures[at] for at in positions(reading, "test_fail"))
    assert signature_of(first) == signature_of(last)
    assert "only the last attempt" in first.output


def test_an_undescribed_attempt_before_a_pass_has_no_signature():
    reading = read(sample("pytest-rerunfailures"))
    assert signature_of(reading.failures[positions(reading, "test_flaky")[0]]) == NO_DETAILS


def test_the_retry_number_fits_in_a_byte():
    reading = read(suite(*[case()] * 300, name="pytest", tests=1))
    assert (len(reading.test), max(reading.retry)) == (300, 255)


@pytest.mark.parametrize(
    ("report", "setting"),
    [
        ("playwright-retries", "includeRetries"),
        ("jest-retry", "invocations"),
        ("pytest-retry", "flakeboard run"),
    ],
)
def test_advice_names_the_setting_that_reveals_retries(report, setting):
    [advice] = hidden_retries_advice(read(sample(report)).producers)
    assert setting in advice


def test_runners_that_show_their_retries_need_no_advice():
    assert hidden_retries_advice(["flakeboard", "go", "nextest", "surefire", "unknown"]) == []


def test_a_teardown_error_joins_only_its_own_test_among_several_that_fail_alike():
    in_teardown = case("test_b", '<error message="failed on teardown with boom"/>')

    reading = read(suite(failed("test_a"), failed("test_b"), in_teardown, failed("test_c"), name="pytest"))

    assert ["teardown" in failure.text for failure in reading.failures.values()] == [False, True, False]
