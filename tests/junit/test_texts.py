"""Encodings, forbidden characters, colour codes, caps and credentials."""

import re
import tracemalloc
from dataclasses import replace

import pytest

from flakeboard.domain.errors import InvalidError
from flakeboard.junit import sources, texts
from tests.support.readings import case, failed, read, sample, stories, suite

BODY = suite(case("lists café", time=1), "\n", case("sorts", '<failure message="crème">one\ntwo</failure>'))


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{BODY}'


SAVED_FORMS = {
    "crlf": declared("UTF-8").replace("\n", "\r\n"),
    "utf-8 with a mark": declared("UTF-8").encode("utf-8-sig"),
    "utf-16": declared("UTF-16").encode("utf-16"),
    "utf-16 big-endian without a mark": declared("UTF-16").encode("utf-16-be"),
    "utf-16 labelled utf-8": declared("UTF-8").encode("utf-16-le"),
    "utf-8 labelled utf-16": declared("UTF-16"),
    "utf-32": declared("UTF-32").encode("utf-32"),
    "latin-1": declared("ISO-8859-1").encode("latin-1"),
    "latin-1 labelled utf-8": declared("UTF-8").encode("latin-1"),
    "utf-8 labelled latin-1": declared("ISO-8859-1"),
    "code page 850": declared("IBM850").encode("cp850"),
    "latin-1 after a megabyte": BODY.replace("\n<", " " * sources.CHUNK_BYTES + "<").encode("latin-1"),
    "utf-8 after a megabyte": BODY.replace("><", ">" + " " * sources.CHUNK_BYTES + "<", 1),
    "cp1252 labelled utf-16": declared("UTF-16").encode("cp1252"),
    "utf-8 labelled ascii": declared("ascii"),
    "utf-16 output in utf-8": BODY.replace(
        "</testsuite>", "<system-out>" + "o\0k\0" * 900 + "</system-out></testsuite>"
    ),
    "a stray byte": BODY.encode().replace(b"><", b">\xe2<", 1),
    "an unknown label": declared("klingon"),
    "blank lines first": "\n\r\n  " + declared("UTF-8"),
    "a comment first": "<!-- nightly -->\n" + declared("UTF-8"),
    "comments inside": BODY.replace("><", "><!-- note --><"),
    "a default namespace": BODY.replace("<testsuite", '<testsuite xmlns="urn:junit"'),
    "a prefix": re.sub(r"<(/?)", r"<\1j:", BODY).replace("testsuite ", 'testsuite xmlns:j="urn:junit" '),
    "a doctype": f'<!DOCTYPE testsuite SYSTEM "junit.dtd">{BODY}',
    "padding": BODY + "\0\0\x1a",
}


def failure_with(text):
    return read(suite(case("a", f"<failure>{text}</failure>"))).failures[0]


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_report_reads_the_same_however_it_was_saved(form):
    assert replace(read(SAVED_FORMS[form]), digest="") == replace(read(BODY), digest="")


@pytest.mark.parametrize(
    ("label", "codec", "name"),
    [
        ("windows-31j", "cp932", "テスト①"),
        ("Shift_JIS", "cp932", "テスト①"),
        ("tis-620", "tis-620", "ทดสอบ"),
        ("MS949", "cp949", "테스트"),
        ("GBK", "gbk", "测试"),
        ("windows-1251", "cp1251", "тест"),
        ("ISO-8859-1", "cp1252", "año € ’"),
        ("UTF-8", "latin-1", "på øl"),
        ("UTF-8", "utf-8", "a+AD4-b ~{ab~}"),
    ],
)
def test_a_declared_encoding_is_read(label, codec, name):
    report = f'<?xml version="1.0" encoding="{label}"?>{suite(case(name))}'
    assert stories(read(report.encode(codec))) == [(name, "P")]


@pytest.mark.parametrize("label", ["EUC-TW", "x-MacThai", "hex"])
def test_an_encoding_that_cannot_be_read_is_refused_by_name(label):
    with pytest.raises(InvalidError, match=f"in the encoding {label}, which cannot be read"):
        read(declared(label).encode("latin-1"))


def test_text_in_cdata_is_not_rewritten_wherever_a_chunk_ends():
    awkward = "<!-- <![CDATA[ -->&#0;<![CDATA[&#0; ]] <!-- &#xD800;]]>&#1;"
    opening = '<testsuite><testcase name="a" x="{}"><failure>'
    for cut in range(len(awkward)):
        padding = "x" * (sources.CHUNK_BYTES - len(opening.format("")) - cut)
        reading = read(f"{opening.format(padding)}{awkward}</failure></testcase></testsuite>")
        assert reading.failures[0].text == "#x00&#0; ]] <!-- &#xD800;#x01"


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1b;", "#x1B", "&amp;#27;", "\ufffd", ""])
def test_colour_codes_are_stripped_in_every_spelling(escape):
    assert failure_with(f"{escape}[1;31mred{escape}[0m rate[5m]").text == "red rate[5m]"


def test_forbidden_characters_do_not_spoil_a_report():
    assert failure_with("a\0b\x07\uffffc&#0;&#xD800;&#x110000;&#233;").text == "abc#x00#xD800#x110000é"
    assert stories(read(sample("node-test-colour"))) == stories(read(sample("node-test-plain")))


def test_the_end_of_a_chunk_may_fall_anywhere():
    awkward = "é😀&#27;[31m\x1b[0m&amp;&#0;"
    opening = '<testsuite><!--{}--><testcase name="a"><failure>'
    for cut in range(len(awkward.encode())):
        padding = " " * (sources.CHUNK_BYTES - len(opening.format("")) - cut)
        reading = read(f"{opening.format(padding)}{awkward}</failure></testcase></testsuite>")
        assert reading.failures[0].text == "é😀&#x00"


def test_a_long_text_keeps_its_head_and_its_tail():
    text = failure_with("first " + "middle " * 100_000 + "last").text
    assert re.fullmatch(r"first (middle )+\n\[… [\d,]+ characters left out …]\n( middle)+ last", text)
    assert len(text) < texts.TEXT_CHARS + 100


def test_output_is_kept_for_failures_and_measured_for_all():
    output = "<system-out>out</system-out><system-err>error</system-err>"
    reading = read(
        suite(case("a", output), case("b", f"{output}<failure/>"), "<system-out>suite</system-out>")
    )
    assert reading.output_size == {0: 8, 1: 8}
    assert reading.failures[1].output == "out\nerror"


def test_a_huge_attribute_is_never_held_whole():
    report = suite(failed("a", "first " + "é&amp; " * 5_000_000 + "last"), case("b")).encode()
    tracemalloc.start()
    try:
        reading = read(report)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert stories(reading) == [("a", "F"), ("b", "P")]
    assert re.fullmatch(r"first é&.*é& last", reading.failures[0].message, re.DOTALL)
    assert peak < len(report)


def test_a_flood_of_failure_text_is_cut_shorter_but_no_failure_is_lost():
    reading = read(suite(*(case(f"t{n}", f"<failure>😀{n} {'x' * 11_000}</failure>") for n in range(1200))))
    assert len(reading.failures) == 1200
    assert len(reading.failures[1199].text) < 1000 < len(reading.failures[0].text)
    assert "so much failure text" in reading.warnings[0]


def test_a_secret_among_pytests_locals_is_masked_in_the_message_too():
    failure = """<failure message="plum7tree was refused">password   = 'plum7tree'</failure>"""
    assert read(suite(case("a", failure))).failures[0].message == "[masked] was refused"


def test_the_probes_records_keep_no_credential():
    record = '{"leaked":["$API_TOKEN","$S3_BUCKET"],"read":["cache/get?token=%s","b"]}'
    reading = read(suite(case("a", f"<observed>{record % 'abc'}</observed>"), flakeboard="1"))
    assert reading.observed[0] == record % "[masked]"


def test_no_part_of_a_failure_keeps_a_credential():
    url = "https://ci:hunter2@db.example"
    said = f'message="{url}">{url}<system-out>{url}</system-out>'
    body = f"<failure {said}</failure><rerunFailure {said}</rerunFailure><system-err>{url}</system-err>"
    assert "hunter2" not in repr(read(suite(case("a", body))))
