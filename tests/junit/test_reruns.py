"""Retries that come in a file of their own."""

import io

import pytest

from flakeboard.domain.runners import exit_codes
from flakeboard.junit.reader import read_reports
from tests.support.readings import case, failed, read, stories, suite, suites

EARLY, LATE = {"timestamp": "2026-03-01T09:15:00Z"}, {"timestamp": "2026-03-01T10:16:00+01:00"}


@pytest.mark.parametrize(("early", "late"), [(EARLY, LATE), (EARLY, EARLY)])
def test_a_second_file_of_failures_only_holds_their_retries(early, late):
    first = suite(failed("a"), failed("b"), case("c"), **early)
    reading = read(suite(case("a"), failed("b", time=1), **late), first)
    assert stories(reading) == [("a", "Fp"), ("b", "Ff"), ("c", "P")]
    assert "read as their retry" in reading.warnings[0]


def named(**files):
    return read_reports(
        [(name.replace("__", "/"), io.BytesIO(text.encode())) for name, text in files.items()]
    )


def test_without_stamps_or_in_another_folder_only_its_name_makes_a_file_a_rerun():
    assert stories(named(full=suite(failed("a"), case("b")), smoke=suite(case("a"))))[0][1] in ("FP", "PF")
    assert stories(named(first=suite(failed("a"), case("b")), rerun=suite(case("a"))))[0] == ("a", "Fp")
    first, second = suite(failed("a"), case("b"), **EARLY), suite(case("a"), **LATE)
    assert stories(named(web__junit=first, admin__junit=second))[0] == ("a", "FP")
    reading = named(first__junit=first, retry__junit=second)
    assert (stories(reading)[0], reading.warnings) == (("a", "Fp"), [])


def test_retries_go_on_from_those_in_the_first_file():
    first = suite(case("a", "<failure/><rerunFailure/>"), failed("b"), case("c"), **EARLY)
    reading = read(first, suite(failed("a"), case("b"), **LATE), suite(case("a"), **LATE))
    assert [retry for test, retry in zip(reading.test, reading.retry, strict=True) if test == 0] == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize(
    ("other", "attempts"),
    [
        (suite(case("a"), case("b"), case("c"), **LATE), "FP"),  # another platform
        (suite(case("a"), case("b"), **LATE), "FP"),  # a part of the suite
        (suite(case("a"), timestamp="2026-02-01T09:15:00Z"), "PF"),  # left by an earlier build
    ],
)
def test_any_other_second_file_mends_no_failure(other, attempts):
    reading = read(suite(failed("a"), case("b"), case("c"), **EARLY), other)
    assert stories(reading)[0] == ("a", attempts)


def test_jest_runs_the_whole_file_of_a_failure_again():
    first = suites(suite(failed("a"), case("b")), suite(case("c"), name="other"), name="jest tests", **EARLY)
    again = suites(suite(case("a"), case("b")), name="jest tests", **LATE)
    assert stories(read(first, again)) == [("a", "Fp"), ("b", "PP"), ("c", "P")]


def test_a_retry_in_one_browser_mends_no_other():
    def playwright(**projects):
        return suites(*(suite(*cases, hostname=name) for name, cases in projects.items()), id="", name="")

    reading = read(playwright(webkit=[failed()], firefox=[case()]), playwright(firefox=[case(time=1)]))
    assert stories(reading) == [("test_a", "FPP")]


def bazel(**files):
    names = {name: f"bazel-testlogs/shop/{name.replace('__', '/')}.xml" for name in files}
    return read_reports([(names[name], io.BytesIO(text.encode())) for name, text in files.items()])


def test_bazel_runs_a_whole_target_again_and_keeps_each_attempt():
    reading = bazel(
        cart__test=suite(case("a"), case("b")),
        cart__test_attempts__attempt_2=suite(failed("a", time=2), case("b")),
        cart__test_attempts__attempt_1=suite(failed("a", time=1), case("b")),
    )
    assert stories(reading) == [("a", "Ffp"), ("b", "PPP")]
    assert [reading.seconds[at] for at in reading.failures] == [1, 2]
    assert exit_codes(reading.producers, 1) == {3}


def test_bazels_runs_of_one_target_are_no_retries():
    reading = bazel(cart__run_1_of_2__test=suite(failed("a")), cart__run_2_of_2__test=suite(case("a")))
    assert sorted(stories(reading)[0][1]) == ["F", "P"]


def test_an_attempt_that_crashed_is_mended_by_the_next():
    crashed = suite(failed("shop/cart", "exited with error code 139", classname=""), name="shop/cart")
    reading = bazel(cart__test=suite(case("a")), cart__test_attempts__attempt_1=crashed)
    assert stories(reading) == [("(suite error)", "Fp"), ("a", "P")]
    assert reading.tests[0].names.stand_in
