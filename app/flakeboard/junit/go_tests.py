"""Go's repeated cases, and parents that fail only because a subtest did."""

import re
from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.reading import Outcome
from flakeboard.junit.outcomes import failing_results, outcome_of
from flakeboard.junit.report import Case, Report, Suite

_ONLY_PROGRESS = re.compile(r"(?:\s*+(?:=== [A-Z]+|--- [A-Z]+:) .*+)*+\s*")


def settle_go(suite: Sequence[Case], repeated: Sequence[list[Case]]) -> None:
    """`--rerun-fails` stops at a test's first pass, whereas `-count` runs every test again regardless."""
    stops_at_a_pass = [all(outcome_of(case) is Outcome.FAILED for case in cases[:-1]) for cases in repeated]
    if sum(map(len, repeated)) == len(suite) and not all(stops_at_a_pass):
        return
    for cases, is_rerun in zip(repeated, stops_at_a_pass, strict=True):
        if is_rerun:
            for retry, case in enumerate(cases):
                case.detailed().retry = retry


def explain_parents(report: Report) -> None:
    """A parent with nothing of its own to say shows its subtest's failure, so that the two are one cause."""
    failed = [case for case in report.cases if case.detail and failing_results(case)]
    silent = [case for case in failed if _ONLY_PROGRESS.fullmatch(case.results[0].text)]
    leaves: dict[tuple[Suite, str], Case] = {}
    for case in sorted(set(failed) - set(silent), key=lambda case: (case.name, case.results[0].text)):
        parent = case.name
        while parent := parent.rpartition("/")[0]:
            leaves.setdefault((case.suite, parent), case)
    for case in silent:
        if leaf := leaves.get((case.suite, case.name)):
            case.detailed().results = (replace(case.results[0], text=leaf.results[0].text),)
