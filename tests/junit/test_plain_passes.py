"""Stretches of plain passes are read as columns. The reading is the same as when expat reads every case."""

from itertools import permutations
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.domain.parsed_reports import Limits
from flakeboard.junit import parser, sources
from tests.support.readings import REPORTS, case, failed, read, stories, suite, suites

ORDERS = list(permutations(["classname", "name", "time"]))
ENDINGS = ["/>", " />", "></testcase>", ">\n    </testcase>\n", "/>\r\n"]


def passes(names, classname="shop", time="0.25", order=ORDERS[0], ending="/>"):
    rows = ({"classname": classname, "name": name, "time": time} for name in names)
    return "".join("<testcase" + "".join(f' {key}="{row[key]}"' for key in order) + ending for row in rows)


def outcome(*reports, **options):
    try:
        return read(*reports, **options)
    except (InvalidError, TooLargeError) as refusal:
        return str(refusal)


def assert_same_either_way(*reports, **options):
    with patch.object(parser, "stretches", lambda chunk: ()):
        one_by_one = outcome(*reports, **options)
    assert outcome(*reports, **options) == one_by_one
    return one_by_one


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_stretch_becomes_one_case_and_its_batched_passes(order, ending):
    written = suite(passes("abcdeé", order=order, ending=ending), failed("f")).encode()

    first, last = parser.Parser(Limits()).parse("report", iter([written])).cases

    assert (first.name, first.batched_passes.names, last.name) == ("a", list("bcdeé"), "f")
    assert first.batched_passes.classnames == ["shop"] * 5
    assert first.batched_passes.seconds == [0.25] * 5


@pytest.mark.parametrize(
    "around",
    [
        "<!-- {} -->",
        "<?note {} ?>",
        case("quoting", "<system-out><![CDATA[{}]]></system-out>"),
        case("quoting", "<failure><![CDATA[{}]]></failure>"),
    ],
)
def test_cases_quoted_as_text_are_not_tests(around):
    reading = assert_same_either_way(suite(around.format(passes("abcdefg")), passes("uvwxyz")))

    assert [name for name, _ in stories(reading) if name != "quoting"] == list("uvwxyz")


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_fault_after_a_stretch_is_placed_rightly(ending):
    refusal = assert_same_either_way(suite(passes("abcdéf", ending=ending), "<<"))

    assert "is not well-formed" in refusal


def test_batched_passes_count_towards_the_limit_on_cases():
    report = suite(passes("abcdefgh"))

    assert len(read(report, limits=Limits(cases=8)).tests) == 8
    assert "limit of 7 cases" in outcome(report, limits=Limits(cases=7))


SUBTEST = "<failure>Traceback (most recent call last)</failure>"
LATE_ERROR = "<!-- Error: generated asynchronous activity after the test ended "
RULES_THAT_SEE_FOLLOWERS = {
    "a long name": suite(passes(["a", "n" * 2000, *"bcde"])),
    "a comment that ends in a name": suite(LATE_ERROR, passes(["-->", *"abcde"]), file="a.js"),
    "a failure's text": suite("<error>from", passes("abcde", ending="/> \n "), "to</error>"),
    "a decimal point": suite(case("x", time="1,078"), passes("a", time="3"), passes("bcde")),
    "a position in Perl": suite(passes(["a", "1 - ok", *"bcd"], "basic_t")),
    "a runner's habit": suite(passes("a", "test"), passes("bcde")),
    "a subtest's parent": suite(passes(["x", "test_a", *"bcd"]), case("test_a (n=1)", SUBTEST)),
}


@pytest.mark.parametrize("rule", RULES_THAT_SEE_FOLLOWERS)
def test_a_batched_pass_counts_in_every_rule(rule):
    assert_same_either_way(RULES_THAT_SEE_FOLLOWERS[rule])


def test_suites_that_differ_only_in_a_batched_pass_are_no_copies():
    written = (suite(passes(names), timestamp="2026-03-01T09:15:00Z") for names in ("abcde", "abcdf"))

    assert len(read(*written).test) == 10


def test_cases_that_fail_alike_do_not_share_what_is_added_to_one():
    reading = read(suite(case("test_a (n=1)", SUBTEST), case("test_b", SUBTEST)))

    assert ["In subtest" in failure.text for failure in reading.failures.values()] == [True, False]


@pytest.mark.parametrize("path", sorted(REPORTS.glob("*/*.xml")), ids=lambda path: path.stem)
def test_each_sample_reads_the_same(path):
    assert_same_either_way(path.read_bytes())


ODD_NAMES = [
    *("test_a", "test_a[1-2]", "test_a[2-2]", "test_a (n=1)", "TestA", "TestA/b", "1 - ok", "a > b", "it's"),
    *("A at 0x7fc88d05", "A at 0x7fc88d99", "x[f607da12-2001-41de-91a5-0398a2cde44e]", "a@b", "a &amp; b"),
    *("", "a\tb", "a\nb", "-->", "]]>", "?>", "é" * 100, "n" * 190, "n" * 200, "n" * 201, "/home/me/a.js"),
]
CLASSNAMES = ["shop", "shop", "test", "a.js", "basic_t", "/app/x/a.js", "chrome.1_2.linux", "", ODD_NAMES[11]]
TIMES = ["0.25", "0.25", "3", "", "1,078", "0,5", "1e-05", "99999999999", "-1", "nan"]
OTHERS = [
    failed("test_a"),
    case("test_a (n=1)", SUBTEST),
    case("TestA", "<failure/>", file="a.go"),
    case("skipped", "<skipped/>"),
    "<!-- duration_ms 1 -->",
    LATE_ERROR,
    *("<!--", "-->", "<![CDATA[", "]]>", "</testsuite>", "<testsuite>"),
]
WRAPPINGS = ["{}"] * 6 + [
    case("outer", "{}"),
    "<properties>{}</properties>",
    "<error>{}</error>",
    suite("{}"),
]
SUITES = [
    {"name": "pytest", "time": "3"},
    {"name": "unit", "timestamp": "2026-03-01T09:15:00Z"},
    {"name": "a.js", "hostname": "firefox", "file": "/app/y/a.js"},
    {"name": "basic.t"},
    {"name": "probed", "flakeboard": "1"},
]
ROOTS = [{}, {"name": "jest tests"}, {"name": "A.xctest"}, {"id": "", "name": ""}]


@st.composite
def reports(draw):
    order, ending = draw(st.sampled_from(ORDERS)), draw(st.sampled_from(ENDINGS))
    parts = []
    for part in range(draw(st.integers(1, 3))):
        stretch = ""
        for group in range(draw(st.integers(1, 2))):
            names = [f"test_{part}_{group}_{number}" for number in range(draw(st.integers(2, 7)))]
            names[1:1] = draw(st.lists(st.sampled_from(ODD_NAMES), max_size=2))
            classname, time = draw(st.sampled_from(CLASSNAMES)), draw(st.sampled_from(TIMES[:3] * 5 + TIMES))
            stretch += passes(names, classname, time, order, ending)
        parts.append(draw(st.sampled_from(WRAPPINGS)).format(stretch))
        parts += draw(st.lists(st.sampled_from(OTHERS[:5] * 4 + OTHERS), max_size=1))
    return suites(suite(*parts, **draw(st.sampled_from(SUITES))), **draw(st.sampled_from(ROOTS)))


@settings(
    derandomize=True, deadline=None, database=None, max_examples=500, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(reports(), min_size=1, max_size=2), st.booleans(), st.booleans(), st.sampled_from([1100, 9999])
)
def test_any_report_reads_the_same(written, with_a_copy, strip_repeats, chunk_bytes):
    copies = [f"{written[0]}\n"] if with_a_copy else []
    with patch.object(sources._Stream.read, "__defaults__", (chunk_bytes,)):
        assert_same_either_way(*written, *copies, strip_repeats=strip_repeats)
