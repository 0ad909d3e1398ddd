import io
import zipfile

import pytest

from flakeboard.domain.cached import drop_cached
from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.domain.parsed_reports import Limits
from tests.support.readings import REPORTS, keys, positions, read, sample, stories, story

EVENTS = (REPORTS / "runners" / "go-test.json").read_bytes()
CACHED = (REPORTS / "runners" / "go-test-cached.json").read_bytes()


def text_of(reading, name):
    return reading.failures[positions(reading, name)[0]].text


def test_it_reads_as_gotestsums_report_of_the_same_events():
    reading, converted = read(EVENTS), read(sample("gotestsum-of-go-test"))
    assert sorted(stories(reading)) == sorted(stories(converted))
    assert story(reading, "TestTotal/two_items") == "F"
    assert len(set(keys(EVENTS)) & set(keys(sample("gotestsum-of-go-test")))) >= len(reading.tests) - 1
    assert reading.producers == ("go",)
    assert reading.started_at.year == 2026


def test_failures_keep_their_own_output():
    reading = read(EVENTS)
    assert "got 3, want 4" in text_of(reading, "TestTotal/two_items")
    assert "summing" not in text_of(reading, "TestTotal/two_items")
    assert "test timed out" in text_of(reading, "TestHangs")
    assert "undefined: missing" in text_of(reading, "TestMain")


@pytest.mark.parametrize(
    "saved",
    [
        b"go: downloading example.test/x v1.0.0\n" + EVENTS,
        EVENTS.replace(b"\n", b"\r\n"),
        EVENTS.decode().encode("utf-16"),
        EVENTS.rstrip(),
    ],
)
def test_it_reads_the_same_however_it_was_saved(saved):
    assert stories(read(saved)) == stories(read(EVENTS))


def test_an_older_gos_build_failure_is_a_failure():
    assert story(read(CACHED + b"FAIL\texample.test/shop/old [build failed]\n"), "TestMain") == "F"


@pytest.mark.parametrize("cut", [EVENTS[:-30], b"".join(EVENTS.splitlines(keepends=True)[:-1])])
def test_a_file_that_breaks_off_is_refused(cut):
    with pytest.raises(InvalidError, match="truncated"):
        read(cut)


def test_it_is_held_to_the_limit_on_cases():
    with pytest.raises(TooLargeError):
        read(EVENTS, limits=Limits(cases=3))


def test_half_a_surrogate_pair_is_replaced():
    assert story(read(EVENTS.replace(b"TestAdd", rb"Test\ud800")), "Test\ufffd") == "P"


def test_it_counts_once_beside_its_xml_and_other_json_is_passed_over():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as folder:
        folder.writestr("out.json", EVENTS)
        folder.writestr("package.json", '{"name": "shop"}')
    assert stories(read(archive.getvalue())) == stories(read(EVENTS))
    assert len(read(archive.getvalue(), sample("gotestsum-of-go-test")).test) == len(read(EVENTS).test)


def test_a_cached_package_is_marked():
    assert sorted(suite.cached for suite in read(CACHED).suites) == [False, True]
    assert not any(suite.cached for suite in read(EVENTS).suites)
    assert not any(suite.cached for suite in read(sample("gotestsum-of-go-test")).suites)


def test_a_package_that_took_less_time_than_its_test_was_cached():
    assert b'time="0.001000"' in sample("gotestsum-cached")
    assert [suite.cached for suite in read(sample("gotestsum-cached")).suites] == [True]


def test_a_real_execution_after_a_cached_one_counts():
    mail = b"".join(line for line in CACHED.splitlines(keepends=True) if b"shop/mail" in line)
    reading = read(mail + mail.replace(b"(cached)", b"0.1s").replace(b'"pass"', b'"fail"'))
    drop_cached(reading)
    assert story(reading, "TestSend") == "F"


def test_only_the_json_tells_whether_very_quick_tests_were_cached():
    xml = sample("gotestsum-cached").replace(b'time="0.030000"', b'time="0.000000"')
    alone, together = read(xml), read(xml, CACHED)
    assert [suite.cached for suite in alone.suites] == [False]
    assert "--jsonfile" in alone.warnings[0]
    assert drop_cached(together).tests == (list(together.tests.names).index("TestSend"),)
    assert together.warnings == []
