"""Durations, time stamps, hosts, seeds, order, and the probe's additions."""

from datetime import UTC, datetime

import pytest

from tests.support.readings import case, failed, keys, read, sample, stories, suite, suites


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("0", 0),
        ("1.7e-05", 1.7e-05),
        ("2,503.1", 2503.1),
        ("2.503,1", 2503.1),
        ("2\u00a0503,1", 2503.1),
        ("1,078,000", 1078000),
        ("0,042", 0.042),
        (" 1.5s", 1.5),
        *((unknown, None) for unknown in ("", "-3", "NaN", "inf", "1e99", "soon", "1,2,3")),
    ],
)
def test_durations_are_read_or_left_unknown(written, seconds):
    assert read(suite(case(time=written))).seconds == [seconds]


@pytest.mark.parametrize(("neighbour", "seconds"), [("0,42", 1.078), ("0.42", 1078), ("3", None)])
def test_an_ambiguous_comma_follows_the_rest_of_the_report(neighbour, seconds):
    reading = read(suite(case("a", time="1,078"), case("b", time=neighbour)))
    assert reading.seconds[0] == seconds
    assert bool(reading.warnings) == (seconds is None)


def test_antunit_writes_the_time_as_a_child():
    assert read(suite(case("a", "<time>0.378</time>"), "<time>9</time>")).seconds == [0.378]


@pytest.mark.parametrize(
    ("root", "written", "is_known"),
    [
        ("", "2024-02-13T15:58:58+05:30", True),
        ("", "2024-02-13T10:28:58.000Z", True),
        ("", "Tue, 13 Feb 2024 10:28:58 GMT", True),
        ("", "2024-02-13T10:28:58 UTC", True),
        ("jest tests", "2024-02-13T10:28:58", True),
        ("Mocha Tests", "2024-02-13T10:28:58", True),
        ("AllTests", "2024-02-13T10:28:58", False),
        ("", "2024-02-13T10:28:58", False),
        ("jest tests", "1970-01-01T00:00:00", False),
        ("", "9999-12-31T23:59:59-12:00", False),
        ("", "yesterday", False),
    ],
)
def test_a_start_is_known_only_with_its_zone(root, written, is_known):
    started_at = read(suites(suite(case(), timestamp=written), name=root)).started_at
    assert started_at == (datetime(2024, 2, 13, 10, 28, 58, tzinfo=UTC) if is_known else None)


def test_the_start_is_that_of_the_earliest_suite_that_ran():
    assert read(sample("jest-retry-options")).started_at == datetime(2026, 12, 25, 4, 24, 38, tzinfo=UTC)


@pytest.mark.parametrize(("hosts", "host"), [(["a", "a"], "a"), (["a", "b"], None), (["localhost"], None)])
def test_the_host_is_known_when_the_suites_agree(hosts, host):
    assert read(suites(*(suite(case(), hostname=name) for name in hosts))).host == host


def test_the_seed_is_the_only_suite_property_kept():
    properties = (
        '<properties><property name="seed" value="397"/><property name="db" value="hunter2"/></properties>'
    )
    reading = read(suite(properties, case()))
    assert reading.seed == "397"
    assert "hunter2" not in repr(reading)


def test_absent_assertions_are_not_zero():
    assert read(suite(case("a", assertions=0), case("b"), case("c", assertions=4))).assertions == {0: 0, 2: 4}


def test_order_is_known_only_where_one_process_wrote_as_it_ran():
    cases = case("a", time=2), case("b", time=2)
    assert read(suite(*cases, name="pytest", time=4.1)).in_order
    assert not read(suite(*cases, name="pytest", time=2.1)).in_order
    assert not read(sample("gotestsum-count")).in_order


def test_each_file_is_a_process_of_its_own():
    reading = read(suite(case("a"), case("b"), name="pytest"), suite(case("c"), name="pytest"))
    worker = {reading.tests[test].names.name: reading.worker[at] for at, test in enumerate(reading.test)}
    assert worker["a"] == worker["b"] != worker["c"]


def test_the_probes_attempts_are_taken_as_written():
    report = suite(
        failed("a", retry=0, worker="gw0", file="shop.py"),
        case("b", '<observed>{"read": ["a&amp;b [31m"]}</observed>', worker="gw1", assertions=2),
        case("a", retry=1, worker="gw0", file="shop.py"),
        case("b", worker="gw1"),
        '<observed>{"complete": true}</observed>',
        name="pytest",
        flakeboard=1,
        seed=7,
    )
    reading = read(suites(report, name="pytest tests"))
    assert stories(reading) == [("a", "Fp"), ("b", "PP")]
    assert reading.worker == {0: "gw0", 1: "gw1", 2: "gw0", 3: "gw1"}
    assert (reading.observed, reading.assertions) == ({1: '{"read": ["a&b [31m"]}'}, {1: 2})
    assert (reading.probe, reading.seed, reading.in_order) == ('{"complete": true}', "7", True)
    assert keys(report) == keys(suite(case("a"), case("b"), name="pytest"))
