"""Settles cases that share a key. They may be retries, repeats, one attempt in pieces, or different tests."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import TypeVar

from flakeboard.domain.parsed_reports import MAX_RETRY, Outcome
from flakeboard.domain.report import Report, Result, Suite, TestCase
from flakeboard.domain.runners import is_collection_error
from flakeboard.domain.wording import label
from flakeboard.junit.identity import UUID_MASK, distinguished, namesake_key, without_run_suffix
from flakeboard.junit.paths import split_checkout

_Key = TypeVar("_Key", bound=Hashable)

# For those of some keys that earlier runs had: how many different tests shared each.
NamesakeCounts = Callable[[Sequence[str]], Mapping[str, int]]


def settle_duplicates(reports: Sequence[Report], namesakes: NamesakeCounts) -> set[str]:
    """Afterwards, cases share a key only if they are attempts of one test. Returns the keys that they may."""
    if _keys_differ([case for report in reports for case in report.cases]):
        return set()
    for report in reports:
        report.expand_batches()
    cases = [case for report in reports for case in report.cases]
    counts = Counter(case.key for case in cases)
    shared = [case for case in cases if counts[case.key] > 1]
    del counts
    for group in _grouped(shared, lambda case: case.key).values():
        _separate_files(group)
    for group in _repeated(shared):
        _separate_masked(group)
    suites = _grouped(cases, lambda case: case.suite)
    by_report = _grouped(shared, lambda case: case.suite.report)
    repeated = [group for duplicates in by_report.values() for group in _repeated(duplicates)]
    for group in repeated:
        _join_pieces(group)
    retried = {group[0].suite for group in repeated if _shows_a_retry(group)}
    doubtful = [group[0].key for group in repeated if group[0].suite in retried]
    earlier = namesakes(doubtful) if doubtful else {}
    for report, duplicates in by_report.items():
        if not (report.runner.unique_names or "flakeboard" in report.first_suite):  # the probe numbers them
            _separate_namesakes(report, _repeated(duplicates), suites, earlier)
        for suite, members in _grouped(duplicates, lambda case: case.suite).items():
            report.runner.mark_retries(suites[suite], _repeated(members))
    return {case.key for case in shared}


def _keys_differ(cases: Sequence[TestCase]) -> bool:
    keys = [
        [case.key for case in cases],
        *(case.batched_passes.keys for case in cases if case.batched_passes),
    ]
    return len(set(chain.from_iterable(keys))) == sum(map(len, keys))


def _grouped(cases: Iterable[TestCase], key: Callable[[TestCase], _Key]) -> dict[_Key, list[TestCase]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return groups


def _repeated(cases: Iterable[TestCase]) -> list[list[TestCase]]:
    groups = _grouped(cases, lambda case: (case.key, case.suite.variant))
    return [group for (key, _), group in groups.items() if key and len(group) > 1]


def _separate_files(group: list[TestCase]) -> None:
    """Two files of one checkout hold different tests, even where the portable parts of their paths agree."""
    places = {file: split_checkout(file) for file in {case.file for case in group} if file}
    if len({checkout for checkout, _ in places.values()}) == 1 and len(set(places.values())) > 1:
        for case in group:
            if case.file:
                case.key = distinguished(case.key, places[case.file][1])


def _separate_masked(group: list[TestCase]) -> None:
    """Names that differ only in a masked part, such as an address, are different tests within one run."""
    is_one_report = len({case.suite.report for case in group}) == 1
    has_several_runs = is_one_report and UUID_MASK not in group[0].key and _suites_are_repeats(group)
    for run in _grouped(group, lambda case: case.suite).values() if has_several_runs else [group]:
        tests = _grouped(run, lambda case: (case.name, case.suite.path if UUID_MASK in case.key else ()))
        for number, cases in enumerate(list(tests.values())[1:], start=2):
            for case in cases:
                case.key = distinguished(case.key, f"~{number}")


def _join_pieces(group: list[TestCase]) -> None:
    whole = group[0]
    for before, case in pairwise(group):
        if case.runner.is_piece(case) and case.suite is before.suite and before.failed and case.failed:
            whole.absorb(case)
        else:
            whole = case


def _separate_namesakes(
    report: Report,
    groups: list[list[TestCase]],
    suites: dict[Suite, list[TestCase]],
    earlier: Mapping[str, int],
) -> None:
    """Numbers the different tests that share a key. Only their position tells them apart."""
    ranks = _stable_ranks(groups, suites)
    further = []
    for group in groups:
        by_suite = _grouped(group, lambda case: case.suite)
        if len(by_suite) == 1 or _suites_are_repeats(group):
            for members in by_suite.values():
                further += _number(_attempts_by_test(members, earlier.get(members[0].key)))
        else:
            further += _number([[case] for case in sorted(group, key=lambda case: ranks[case.suite])])
    if further:
        report.warnings.append(
            f"{report.name} gives one name to several cases, such as “{label(further[0].name)}”. They are "
            "read as different tests, told apart by position, and not as retries. "
            + report.runner.namesake_advice
        )


def _stable_ranks(groups: list[list[TestCase]], suites: dict[Suite, list[TestCase]]) -> dict[Suite, int]:
    """Files are written as they finish, so suites are ranked by what they hold, not where they stand."""
    involved = dict.fromkeys(case.suite for group in groups for case in group)
    ordered = sorted(involved, key=lambda suite: sorted(case.name for case in suites[suite]))
    return {suite: rank for rank, suite in enumerate(ordered)}


def _suites_are_repeats(group: list[TestCase]) -> bool:
    """Whether a suite that appears again is the same suite run again, as opposed to a namesake."""
    first = group[0]
    if first.runner.unique_names or first.runner.titled_suites:
        return first.runner.unique_names
    is_a_class = [without_run_suffix(name) for name in first.suite.path[-1:]] == [first.classname]
    return is_a_class or any(case.suite.path != first.suite.path for case in group)


def _shows_a_retry(group: list[TestCase]) -> bool:
    runner = group[0].runner
    return runner.retries_as_cases and any(case.failed or runner.is_retried_skip(case) for case in group[:-1])


def _attempts_by_test(cases: list[TestCase], earlier: int | None) -> list[list[TestCase]]:
    """Parts the cases of one name into tests, and marks their retries.

    `earlier` is how many tests had the name in earlier runs. Without it the report must show a retry for
    sure, since a real failure that is taken for a retried one would be called a flake.
    """
    count = earlier or (1 if cases[0].runner.is_one_test(cases) else len(cases))
    cases = _without_retried_skips(cases, len(cases) - count)
    tests = [[case] for case in cases[:count]]
    failing = deque(test for test in tests if test[-1].failed)
    for number, case in enumerate(cases[count:]):
        if failing:
            test = failing.popleft()
            case.retry_after(test[-1])
        else:  # a whole method or class may be run again, with the cases that had passed
            test = tests[number % count]
        test.append(case)
        if case.failed:
            failing.append(test)
    return tests


def _without_retried_skips(cases: list[TestCase], most: int) -> list[TestCase]:
    """Each such skip becomes a failed attempt before the case that follows it."""
    kept: list[TestCase] = []
    skips: list[TestCase] = []
    for case in cases:
        if most > 0 and case is not cases[-1] and case.runner.is_retried_skip(case):
            skips.append(case)
            case.key = ""
            most -= 1
            continue
        if skips:
            case.detailed().retries += tuple(_as_failure(skip, case) for skip in skips[:MAX_RETRY])
            case.suite.report.has_cut_retries |= len(skips) > MAX_RETRY
        kept.append(case)
        skips = []
    return kept


def _as_failure(skip: TestCase, last: TestCase) -> Result:
    said = skip.results[0] if skip.results[0].message else last.unrecorded_failure()
    return replace(said, tag="flakyFailure", seconds=skip.seconds)


def _number(tests: list[list[TestCase]]) -> list[TestCase]:
    """Returns a case of each that turned out to be a further test."""
    further = [cases for cases in tests[1:] if not is_collection_error(cases[0])]
    for occurrence, cases in enumerate(further, start=2):
        for case in cases:
            case.occurrence = occurrence
            case.key = namesake_key(case.key, occurrence)
    return [cases[0] for cases in further]


def warn_of_disagreeing_reports(reports: Sequence[Report], keys: set[str]) -> None:
    for group in _repeated(case for report in reports for case in report.cases if case.key in keys):
        last = {case.suite.report: case for case in group}.values()
        ends = {case.outcome: case.suite.report for case in last}
        is_retry = any(case.detail and case.detail.retry for case in group)
        if Outcome.FAILED in ends and Outcome.PASSED in ends and not is_retry:
            ends[Outcome.FAILED].warnings.append(
                f"“{label(group[0].name)}” failed in {ends[Outcome.FAILED].name} and passed in "
                f"{ends[Outcome.PASSED].name}, which is read as two runs of one test. If the files come from "
                "different platforms or packages, upload them separately, each with its own `variant`."
            )
            return
