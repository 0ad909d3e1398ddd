"""Settles cases that share a key. They may be retries, repeats, one attempt in pieces, or different tests."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, pairwise
from typing import TypeVar

from flakeboard.domain.reading import Outcome
from flakeboard.domain.report import Case, Report, Suite
from flakeboard.domain.runners import is_stand_in
from flakeboard.domain.wording import label
from flakeboard.junit.identity import UUID_MASK, distinguished, without_run_suffix
from flakeboard.junit.paths import split_checkout

_Key = TypeVar("_Key", bound=Hashable)


def drop_copied_suites(reports: Sequence[Report]) -> None:
    """An aggregate, such as Ant's, repeats the suites of the files beside it. Each counts once."""
    owners: dict[int, Report] = {}
    for report in reports:
        copies = set()
        for suite, cases in _grouped(report.every_case(), lambda case: case.suite).items():
            if suite.timestamp:
                content = tuple((case.classname, case.name, case.seconds, case.outcome) for case in cases)
                fingerprint = hash((suite.path, suite.timestamp, suite.hostname, suite.file, content))
                if owners.setdefault(fingerprint, report) is not report:
                    copies.add(suite)
        if copies:
            report.cases = [case for case in report.cases if case.suite not in copies]


def settle_duplicates(reports: Sequence[Report]) -> set[str]:
    """Afterwards, cases share a key only if they are attempts of one test. Returns the keys that they may."""
    if _keys_differ([case for report in reports for case in report.cases]):
        return set()
    for report in reports:
        report.spell_out()
    cases = [case for report in reports for case in report.cases]
    counts = Counter(case.key for case in cases)
    shared = [case for case in cases if counts[case.key] > 1]
    del counts
    for group in _grouped(shared, lambda case: case.key).values():
        _separate_files(group)
    for group in _repeated(shared):
        _separate_masked(group)
    suites = _grouped(cases, lambda case: case.suite)
    for report, duplicates in _grouped(shared, lambda case: case.suite.report).items():
        for group in _repeated(duplicates):
            _join_pieces(group)
        if not report.runner.unique_names:
            _separate_twins(report, _repeated(duplicates), suites)
        for suite, members in _grouped(duplicates, lambda case: case.suite).items():
            report.runner.mark_retries(suites[suite], _repeated(members))
    _warn_of_disagreeing_reports(_repeated(shared))
    return {case.key for case in shared}


def _keys_differ(cases: Sequence[Case]) -> bool:
    keys = [[case.key for case in cases], *(case.followers.keys for case in cases if case.followers)]
    return len(set(chain.from_iterable(keys))) == sum(map(len, keys))


def _grouped(cases: Iterable[Case], key: Callable[[Case], _Key]) -> dict[_Key, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return groups


def _repeated(cases: Iterable[Case]) -> list[list[Case]]:
    return [group for key, group in _grouped(cases, lambda case: case.key).items() if key and len(group) > 1]


def _separate_files(group: list[Case]) -> None:
    """Two files of one checkout hold different tests, even where the portable parts of their paths agree."""
    places = {file: split_checkout(file) for file in {case.file for case in group} if file}
    if len({checkout for checkout, _ in places.values()}) == 1 and len(set(places.values())) > 1:
        for case in group:
            if case.file:
                case.key = distinguished(case.key, places[case.file][1])


def _separate_masked(group: list[Case]) -> None:
    """Names that differ only in a masked part, such as an address, are different tests within one run."""
    is_one_report = len({case.suite.report for case in group}) == 1
    has_several_runs = is_one_report and UUID_MASK not in group[0].key and _suites_are_repeats(group)
    for run in _grouped(group, lambda case: case.suite).values() if has_several_runs else [group]:
        tests = _grouped(run, lambda case: (case.name, case.suite.path if UUID_MASK in case.key else ()))
        for number, cases in enumerate(list(tests.values())[1:], start=2):
            for case in cases:
                case.key = distinguished(case.key, f"~{number}")


def _join_pieces(group: list[Case]) -> None:
    whole = group[0]
    for before, case in pairwise(group):
        if case.runner.is_piece(case) and case.suite is before.suite and before.failed and case.failed:
            whole.absorb(case)
        else:
            whole = case


def _separate_twins(report: Report, groups: list[list[Case]], suites: dict[Suite, list[Case]]) -> None:
    """Numbers the different tests that share a key. Only their position tells them apart."""
    ranks = _stable_ranks(groups, suites)
    twins = []
    for group in groups:
        if _suites_are_repeats(group):
            for members in _grouped(group, lambda case: case.suite).values():
                twins += _number(members)
        else:
            twins += _number(sorted(group, key=lambda case: ranks[case.suite]))
    if twins:
        report.warnings.append(
            f"{report.name} gives one name to several cases, such as “{label(twins[0].name)}”. They are read "
            "as different tests, told apart by position, and not as retries. " + report.runner.namesake_advice
        )


def _stable_ranks(groups: list[list[Case]], suites: dict[Suite, list[Case]]) -> dict[Suite, int]:
    """Files are written as they finish, so suites are ranked by what they hold, not where they stand."""
    involved = dict.fromkeys(case.suite for group in groups for case in group)
    ordered = sorted(involved, key=lambda suite: sorted(case.name for case in suites[suite]))
    return {suite: rank for rank, suite in enumerate(ordered)}


def _suites_are_repeats(group: list[Case]) -> bool:
    """Whether a suite that appears again is the same suite run again, as opposed to a namesake."""
    first = group[0]
    if first.runner.unique_names or first.runner.titled_suites:
        return first.runner.unique_names
    is_a_class = [without_run_suffix(name) for name in first.suite.path[-1:]] == [first.classname]
    return is_a_class or any(case.suite.path != first.suite.path for case in group)


def _number(cases: list[Case]) -> list[Case]:
    """Returns the cases that turned out to be further tests."""
    further = [case for case in cases[1:] if not is_stand_in(case)]
    for occurrence, case in enumerate(further, start=2):
        case.occurrence = occurrence
        case.key = distinguished(case.key, f"#{occurrence}")
    return further


def _warn_of_disagreeing_reports(groups: list[list[Case]]) -> None:
    for group in groups:
        last = {case.suite.report: case for case in group}.values()
        ends = {case.outcome: case.suite.report for case in last}
        is_variant = any(case.suite.variant for case in group)
        if Outcome.FAILED in ends and Outcome.PASSED in ends and not is_variant:
            ends[Outcome.FAILED].warnings.append(
                f"“{label(group[0].name)}” failed in {ends[Outcome.FAILED].name} and passed in "
                f"{ends[Outcome.PASSED].name}, which is read as two runs of one test. If the files come from "
                "different platforms or packages, upload them separately, each with its own `variant`."
            )
            return
