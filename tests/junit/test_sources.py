"""Archives, limits and refusals."""

import gzip
import io
import tarfile
import zipfile

import pytest

from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.domain.parsed_reports import Limits
from flakeboard.junit.reader import read_reports
from tests.support.readings import case, failed, read, stories, suite

FILES = {"a.xml": suite(case("a")).encode(), "deep/b.xml": suite(failed("b")).encode()}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def tar_gzipped(files):
    return gzip.compress(tarred(files))


ARCHIVES = pytest.mark.parametrize("pack", [zipped, tarred, tar_gzipped])


@ARCHIVES
def test_wrapping_names_and_order_change_nothing(pack):
    loose = read(*FILES.values())
    assert read(pack(dict(reversed(FILES.items())))) == loose
    assert read(zipped({"artifact.tar.gz": tar_gzipped(FILES)})) == loose
    assert read(*map(gzip.compress, FILES.values())) == loose
    assert (loose.files, sorted(stories(loose))) == (2, [("a", "P"), ("b", "F")])


def test_the_digest_follows_the_content():
    assert read(suite(case(time=1))).digest != read(suite(case(time=2))).digest


@ARCHIVES
def test_what_lies_beside_reports_is_passed_over(pack):
    junk = {
        "__MACOSX/._a.xml": b"\0\5\x16\7",
        "deep/._b.xml": b"\0\5\x16\7",
        "shop.CartTest.txt": b"Tests run: 1",
        "index.html": b"<html><br></html>",
        "failsafe-summary.xml": b"<failsafe-summary/>",
    }
    reading = read(pack(FILES | junk))
    assert reading.digest == read(*FILES.values()).digest
    assert reading.warnings == ["failsafe-summary.xml in report-1.xml is not JUnit XML and was passed over."]


def test_a_report_is_found_under_any_name():
    assert stories(read(zipped({"results": b'<?xml version="1.0"?>' + FILES["a.xml"]}))) == [("a", "P")]


@ARCHIVES
def test_one_bad_member_refuses_the_upload_and_is_named(pack):
    with pytest.raises(InvalidError, match=r"^cut\.xml in report-1\.xml is truncated"):
        read(pack(FILES | {"cut.xml": FILES["a.xml"][:-3]}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (b'{"tests": 3}', "is not XML"),
        (b"<testsuite><testcase></testsuite>", "mismatched tag at line 1"),
        (b"\n\n<?xml version='1.0'?>\n<testsuite>\n<", "truncated.*line 5"),
        (b"<testsuite/><testsuite/>", "separate files"),
        (b"<html/>", "root element is <html>"),
        (b"<coverage/>", "root element is <coverage>"),
        (b"<test-run/>", "NUnit 3.*--logger junit"),
        (b"<test-results/>", "NUnit 2.*--logger junit"),
        (b'<TestRun xmlns="urn:trx"/>', "TRX.*--logger junit"),
        (b"<assemblies/>", r"xUnit\.net.*--logger junit"),
        (b'<!DOCTYPE a [<!ENTITY a "b">]><testsuite name="&a;"/>', "declares an XML entity"),
        ('<!DOCTYPE a [<!ENTITY % a "b">]><testsuite/>'.encode("utf-16"), "declares an XML entity"),
        (b"\xfd7zXZ\0", "packed with xz"),
        (zipped({"notes.txt": b"hello"}), "no report in"),
        (zipped(FILES, zipfile.ZIP_BZIP2), "unsupported zip method"),
        (gzip.compress(zipped(FILES)), "archive inside an archive"),
        (tarred(FILES)[:1024], "truncated archive"),
        (tar_gzipped(FILES)[:-4], "truncated archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(content, cause):
    with pytest.raises(InvalidError, match=cause) as refusal:
        read(content)
    assert "report-1.xml" in str(refusal.value)


def test_a_files_name_is_made_safe_to_show():
    with pytest.raises(InvalidError) as refusal:
        read_reports([("a\0\x1b\udcff" + "x" * 9000, io.BytesIO())])
    assert str(refusal.value).isprintable()
    assert len(str(refusal.value)) < 500


@pytest.mark.parametrize(
    ("limit", "needed", "reports"),
    [
        ("sent_bytes", sum(map(len, FILES.values())), FILES.values()),
        ("expanded_bytes", sum(map(len, FILES.values())), [zipped(FILES)]),
        ("expanded_bytes", len(tarred(FILES)), [tar_gzipped(FILES)]),
        ("files", 2, FILES.values()),
        ("files", 2, [zipped(FILES)]),
        ("files", 2, [tar_gzipped(FILES)]),
        ("cases", 2, FILES.values()),
        ("cases", 3, [suite(case("a", "<flakyFailure/><flakyError/>"))]),
        ("cases", 9, [suite(case("a", '<property name="invocations" value="9"/>'))]),
        ("depth", 3, [suite(suite(case()))]),
    ],
)
def test_a_limit_is_exact_and_its_refusal_names_the_setting(limit, needed, reports):
    assert read(*reports, limits=Limits(**{limit: needed})).tests
    with pytest.raises(TooLargeError, match=f"FLAKEBOARD_MAX_{limit.upper()}"):
        read(*reports, limits=Limits(**{limit: needed - 1}))


def test_a_bomb_is_refused_without_being_read_to_its_end():
    bomb = io.BytesIO(gzip.compress(b"<testsuite>") + gzip.compress(b" " * 1_000_000) * 5000)
    with pytest.raises(TooLargeError):
        read_reports([("bomb.gz", bomb)], Limits(expanded_bytes=3_000_000))
    assert bomb.tell() < len(bomb.getvalue()) / 10


@pytest.mark.parametrize(
    "markup",
    [lambda: f"<!--{' ' * 10_000_000}-->", lambda: "".join(f"<t{n}/>" for n in range(20_000))],
    ids=["comment", "distinct tags"],
)
def test_markup_that_the_parser_would_hoard_is_refused(markup):
    with pytest.raises(TooLargeError, match="far larger than any test report needs"):
        read(suite(markup()))


def test_a_tar_header_of_many_megabytes_is_refused():
    with pytest.raises(InvalidError, match="oversized header"):
        read(tar_gzipped({"x" * 3_000_000: b""}))


def test_a_huge_number_of_other_files_is_refused():
    with pytest.raises(TooLargeError, match="FLAKEBOARD_MAX_FILES"):
        read(tar_gzipped({f"{n}.txt": b"" for n in range(100)}), limits=Limits(files=3))
