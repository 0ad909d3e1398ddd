"""Python's unittest reports a failed subtest under a name of its own, and a passed one not at all."""

import re
from dataclasses import replace

from flakeboard.domain.report import Case, Report, Suite
from flakeboard.domain.runners.base import Match, Runner

_SUBTEST = re.compile(r"(test\w*) (?:\(\w+=.*\)|\[.*\](?: \(\w+=.*\))?|\(<subtest>\))", re.DOTALL)
_TRACEBACK = "Traceback (most recent call last)"


class Unittest(Runner):
    name = title = "unittest"
    stand_in_name = r"^(?:setUp|tearDown)(?:Class|Module)\b"
    # A module that did not import, and a fixture's name as nose2 splits it.
    stand_in_class = r"^unittest\.loader\._FailedTest$|^(?:setUp|tearDown)(?:Class|Module) \("
    parametrised = (r"(test\w*) [(\[].*[)\]]",)
    programs, tools = ("xmlrunner",), ("manage.py",)
    setup = "`python -m xmlrunner --output-file junit.xml`, with unittest-xml-reporting"

    def match_habits(self, report: Report, first: Case) -> Match:
        return Match.HINT if any(case.detail and _parent_of(case) for case in report.cases) else Match.NONE

    def prepare(self, report: Report) -> None:
        _fold_subtests(report)


RUNNER = Unittest()


def _fold_subtests(report: Report) -> None:
    """Failed subtests become one failure of their test. Left apart, each would seem never to pass."""
    parents = {case: name for case in report.cases if case.detail and (name := _parent_of(case))}
    report.spell_out()
    names = set(parents.values())
    whole: dict[tuple[Suite, str, str], Case] = {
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


def _parent_of(case: Case) -> str | None:
    match = _SUBTEST.fullmatch(case.name)
    return match[1] if match and any(_TRACEBACK in each.text for each in case.failures) else None
