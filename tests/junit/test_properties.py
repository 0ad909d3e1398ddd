"""Whatever it is given, the reader reads it or refuses clearly."""

import gzip
import io
import tarfile
import zipfile
from dataclasses import astuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.domain.failures.signatures import signature_of
from flakeboard.domain.parsed_reports import Outcome
from tests.support.readings import REPORTS, case, failed, keys, read, suite, suites

SEEDED = settings(
    derandomize=True, deadline=None, database=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
SAMPLES = [path.read_bytes() for path in sorted(REPORTS.glob("*/*.xml"))]
SAMPLE = st.integers(0, len(SAMPLES) - 1).map(SAMPLES.__getitem__)


def as_zip(report):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.xml"), report, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def as_gzip(report):
    return gzip.compress(report, mtime=0)


def as_tar_gz(report):
    member = tarfile.TarInfo("a.xml")
    member.size = len(report)
    return as_gzip(member.tobuf() + report + b"\0" * (-len(report) % 512 + 1024))


WRAPPING = st.sampled_from([bytes, as_gzip, as_zip, as_tar_gz])
WORDS = st.sampled_from(
    [
        *(
            "",
            "a",
            "b",
            "a/b",
            "1",
            "3",
            "-1",
            "1,078",
            "pytest",
            "test",
            "jest tests",
            "Root Suite",
            "A.xctest",
        ),
        *("todo", "notrun", "invocations", "go.version", "failed on teardown", "Test suite failed to run"),
        *("/app/x/a.js", "/app/y/a.js", "A at 0x7fc88d05", "A at 0x7fc88d99", "&#0;", "2026-03-01T09:15:00Z"),
        *("f607da12-2001-41de-91a5-0398a2cde44e", "0b1c9e54-77aa-4c1e-8d0f-5a6b7c8d9e0f"),
    ]
)
ATTRIBUTES = st.dictionaries(
    st.sampled_from(
        [
            "name",
            "classname",
            "file",
            "time",
            "tests",
            "status",
            "type",
            "message",
            "value",
            "timestamp",
            "flakeboard",
            "retry",
        ]
    ),
    WORDS,
    max_size=3,
)
TAGS = st.sampled_from(
    ["testcase"] * 4
    + [
        "testsuite",
        "failure",
        "error",
        "skipped",
        "flakyError",
        "rerunFailure",
        "system-out",
        "property",
        "observed",
    ]
)


def element(tag, attributes, children):
    written = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<{tag}{written}>{''.join(children)}</{tag}>"


ELEMENTS = st.recursive(
    WORDS, lambda inner: st.builds(element, TAGS, ATTRIBUTES, st.lists(inner, max_size=4)), max_leaves=12
)
DOCUMENTS = st.builds(suite, st.lists(ELEMENTS, max_size=4).map("".join), name=WORDS)


def assert_read_or_refused(*reports):
    try:
        reading = read(*reports)
    except (InvalidError, TooLargeError) as refusal:
        said = str(refusal)
    else:
        return assert_consistent(reading)
    assert "report-" in said
    assert said.isprintable()
    return None


def assert_consistent(reading):
    assert len(reading.test) == len(reading.outcome) == len(reading.seconds) == len(reading.retry)
    assert set(reading.test) == set(range(len(reading.tests)))
    assert len({test.key for test in reading.tests}) == len(reading.tests)
    assert list(reading.failures) == [at for at, seen in enumerate(reading.outcome) if seen is Outcome.FAILED]
    assert all(seconds is None or seconds >= 0 for seconds in reading.seconds)
    texts = [*reading.warnings, *map(signature_of, reading.failures.values())]
    texts += [text for failure in reading.failures.values() for text in astuple(failure)]
    texts += [text for test in reading.tests for text in (test.key, *test.names.family)]
    assert b"\0" not in "".join(texts).encode()


@SEEDED
@given(
    SAMPLE,
    WRAPPING,
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=6)), max_size=3),
)
def test_a_damaged_report_is_read_or_refused(report, wrap, edits):
    data = wrap(report)
    for place, removed, inserted in edits:
        at = int(place * len(data))
        data = data[:at] + inserted + data[at + removed :]
    assert_read_or_refused(data)


@SEEDED
@given(st.sampled_from([b"", b"<", b"\x1f\x8b\x08", b"PK\x03\x04", b"\xff\xfe", b"<testsuite>"]), st.binary())
def test_any_bytes_are_read_or_refused(start, rest):
    assert_read_or_refused(start + rest)


@SEEDED
@given(st.lists(DOCUMENTS, min_size=1, max_size=2), WORDS, st.integers(1, 2))
def test_any_arrangement_of_junit_elements_is_read(documents, root, copies):
    assert_consistent(read(*(suites(document * copies, name=root) for document in documents)))


@SEEDED
@given(SAMPLE, WRAPPING, st.floats(0, 1, exclude_max=True))
def test_a_truncated_report_is_never_accepted(report, wrap, share):
    whole = wrap(report[: report.rindex(b">") + 1])
    with pytest.raises(InvalidError):
        read(whole[: int(share * len(whole))])


@pytest.mark.parametrize("wrap", [bytes, as_gzip, as_zip, as_tar_gz])
def test_a_short_report_is_refused_at_every_cut(wrap):
    whole = wrap(suites(suite(case("a"), failed("b"))).encode())
    assert len(read(whole).tests) == 2
    for length in range(len(whole)):
        with pytest.raises(InvalidError):
            read(whole[:length])


@SEEDED
@given(st.lists(st.text("ab_[]-/. 1", min_size=1), unique=True), st.sampled_from(["pytest", "unit"]))
def test_a_key_does_not_depend_on_shard_mates(names, runner):
    alone = [key for name in names for key in keys(suite(case(name), name=runner))]
    assert keys(suite(*map(case, names), name=runner)) == alone
