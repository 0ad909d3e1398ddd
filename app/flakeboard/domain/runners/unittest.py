"""Python's unittest reports a failed subtest under a name of its own, and a passed one not at all."""

import re
from dataclasses import replace

from flakeboard.domain.failures.formats import CHAINED, ErrorSection, FailureFormat
from flakeboard.domain.report import Report, Suite, TestCase
from flakeboard.domain.runners.base import Match, Runner

_SUBTEST = re.compile(r"(test\w*) (?:\(\w+=.*\)|\[.*\](?: \(\w+=.*\))?|\(<subtest>\))", re.DOTALL)
_TRACEBACK = re.compile(r"^ *Traceback \(most recent call last\):?", re.MULTILINE)
_EXCEPTION_LINE = re.compile(r"^[A-Za-z_][\w.]*(?::|$)", re.MULTILINE)


def _traceback_parts(text: str) -> list[ErrorSection]:
    parts: list[ErrorSection] = []
    before, *tracebacks = _TRACEBACK.split(text)
    for traceback in tracebacks:
        if CHAINED.search(before):
            del parts[-1:]
        if raised := _EXCEPTION_LINE.search(traceback):
            parts.append(ErrorSection(traceback[raised.start() :], traceback, innermost_last=True))
        before = traceback
    return parts


_FAILURE_FORMAT = FailureFormat(
    split=_traceback_parts,
    empty_messages=(r"Traceback .*:\Z",),
    assertions=(
        r"AssertionError: .* (?:!=|==|is not|not less than|not greater than|(?:not|unexpectedly) found in) ",
        r"AssertionError: (?:unexpectedly None|\w+ not raised|Expected '\w+' to (?:not )?(?:have been|be) )",
    ),
    details=(r"^ {4}\| ([\w.]+(?:: .*)?)$",),  # the first in an exception group
    expected=(r"\A\S+ != (\S+)$",),
    frames=(r'^ +File "(?P<file>.+)", line \d+, in .+\n {4,}(?:def .*?: )?(?P<source>\S.*)',),
)


class Unittest(Runner):
    name = title = "unittest"
    failure_format = _FAILURE_FORMAT
    run_suffix = r"-20\d{12}$"
    collection_error_name = r"^(?:setUp|tearDown)(?:Class|Module)\b"
    # A module that did not import, and a fixture's name as nose2 splits it.
    collection_error_class = r"^unittest\.loader\._FailedTest$|^(?:setUp|tearDown)(?:Class|Module) \("
    parametrised = (r"(test\w*) [(\[].*[)\]]",)
    programs, tools = ("xmlrunner",), ("manage.py",)
    setup = "`python -m xmlrunner --output-file junit.xml`, with unittest-xml-reporting"

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return Match.HINT if any(case.detail and _parent_of(case) for case in report.cases) else Match.NONE

    def prepare(self, report: Report) -> None:
        _fold_subtests(report)


RUNNER = Unittest()


def _fold_subtests(report: Report) -> None:
    """Failed subtests become one failure of their test. Left apart, each would seem never to pass."""
    parents = {case: name for case in report.cases if case.detail and (name := _parent_of(case))}
    report.expand_batches()
    names = set(parents.values())
    whole: dict[tuple[Suite, str, str], TestCase] = {
        (case.suite, case.classname, case.name): case for case in report.cases if case.name in names
    }
    folded = set()
    for case, name in parents.items():
        case.detailed().results = tuple(
            replace(result, text=f"{result.text.rstrip()}\n\nIn subtest {case.name}")
            for result in case.results
        )
        case.name = name
        parent = whole.setdefault((case.suite, case.classname, name), case)
        if parent is not case:
            parent.absorb(case)
            folded.add(case)
    report.cases = [case for case in report.cases if case not in folded]


def _parent_of(case: TestCase) -> str | None:
    match = _SUBTEST.fullmatch(case.name)
    return match[1] if match and any(_TRACEBACK.search(each.text) for each in case.failures) else None
