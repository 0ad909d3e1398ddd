"""Faults that other readers of JUnit XML have shipped, each with its right value."""

import pytest

from tests.support.readings import REPORTS, read, sample, stories

RIGHT_READINGS = {
    "bare-rerun-elements": [("test_rounding", "Fff")],
    "decimal-comma": [("formats", "P")],
    "escape-character-reference": [("starts", "P")],
    "failure-error-then-pass": [("test_reserve", "FP")],
    "failure-without-body": [("TestRefund", "F")],
    "flaky-children-ignored": [("drains", "Ffp")],
    "nested-suites": [("opens", "P"), ("charges", "F")],
    "object-hash-in-name": [("[1] rule=shop.FlatRate@3fa81c02", "PP")],
    "project-in-hostname": [("cart › empties", "PF")],
    "same-name-other-class": [("test_total", "F"), ("test_total", "P")],
    "thousands-comma": [("loadsCatalogue", "P")],
    "time-in-suite-name": [("test_add", "PP")],
    "utf16-with-bom": [("lists café", "P"), ("sorts", "F")],
    "utf8-bom": [("lists café", "P"), ("sorts", "F")],
}


@pytest.mark.parametrize("name", sorted(path.stem for path in (REPORTS / "pitfalls").iterdir()))
def test_a_pitfall_is_read_rightly(name):
    assert stories(read(sample(name))) == RIGHT_READINGS[name]


@pytest.mark.parametrize(("name", "seconds"), [("decimal-comma", 0.42), ("thousands-comma", 2041.75)])
def test_a_comma_in_a_duration_is_understood(name, seconds):
    assert read(sample(name)).seconds == [seconds]


def test_a_playwright_project_is_a_variant_and_not_a_host():
    reading = read(sample("project-in-hostname"))
    assert reading.variant == {0: "chromium", 1: "webkit"}
    assert reading.host is None
