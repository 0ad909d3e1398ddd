"""Writes settled cases into the columns of `ParsedReports`, one entry for each attempt."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from flakeboard.domain.failures.credentials import MASK
from flakeboard.domain.parsed_reports import MAX_RETRY, Failure, Outcome, ParsedReports, ReadSuite, Volatile
from flakeboard.domain.report import UNRECORDED, BatchedPasses, Detail, Report, Result, Suite, TestCase
from flakeboard.domain.runners import is_collection_error
from flakeboard.domain.wording import label
from flakeboard.junit.identity import UUID_MASK, namesake_key, volatile_keys
from flakeboard.junit.sources import past_limit
from flakeboard.junit.texts import TEXT_CHARS, capped, capped_name, cleaned
from flakeboard.junit.values import moment_of
from flakeboard.junit.volatile import is_volatile, may_be_volatile

_REMEMBERED_FAILURES = 10_000
_PLACEHOLDER_HOSTS = frozenset({"", "localhost", "tbd", "unknown", "hostname"})


class _Attempt(NamedTuple):
    outcome: Outcome
    seconds: float | None
    failure: Failure | None
    is_main: bool = False  # the one that the case's own attributes describe


class Columns:
    def __init__(self, parsed: ParsedReports, shared_keys: set[str], max_attempts: int) -> None:
        self._parsed = parsed
        self._max_attempts = max_attempts
        self._positions: dict[str, int | None] = dict.fromkeys(shared_keys)
        self._literal_keys: Counter[str] = Counter()
        self._failures: dict[Failure, Failure] = {}
        self._first_failures: dict[tuple[int, str], int] = {}  # positions, by test and variant

    def add(self, report: Report) -> None:
        """Uses up the report's cases, so that a large upload is not held in memory twice."""
        parsed, positions, cases = self._parsed, self._positions, report.cases
        keys, names, places = parsed.tests.keys, parsed.tests.names, parsed.tests.places
        passed = Outcome.PASSED
        has_volatile_place = cache(lambda suite, classname: is_volatile(suite) or is_volatile(classname))
        suite, suite_name, variant, start = None, "", "", len(parsed.test)
        cases.reverse()
        while cases:
            case = cases.pop()
            key = case.key
            if not key:
                continue
            if case.suite is not suite:
                start = self._end_suite(suite, start)
                suite, variant = case.suite, case.suite.variant
                suite_name = capped_name(report.runner.suite_name(suite))
            detail, test = case.detail, positions.get(key)
            if test is None:
                test = len(keys)
                if key in positions:
                    positions[key] = test
                collection_error = detail is not None and is_collection_error(case)
                keys.append(key)
                names.append(case.name)
                place = (suite_name, case.classname, case.file, collection_error, case.occurrence)
                places.append(places[-1] if test and places[-1] == place else place)
                if (
                    UUID_MASK in key
                    or is_volatile(case.name)
                    or has_volatile_place(suite_name, case.classname)
                ):
                    parsed.tests.volatile[test] = self._volatile_keys(case)
            if not variant and (detail is None or detail.is_plain_pass):
                if detail:
                    self._add_measures(len(parsed.test), detail)
                parsed.test.append(test)
                parsed.outcome.append(passed)
                parsed.seconds.append(case.seconds)
                parsed.retry.append(0)
            else:
                self._add_detailed(test, case, variant)
            if batched_passes := case.batched_passes:
                varies = may_be_volatile("\n".join(batched_passes.names)) or any(
                    has_volatile_place(suite_name, classname) for classname in set(batched_passes.classnames)
                )
                if variant or varies or UUID_MASK in "".join(batched_passes.keys):
                    cases += reversed(list(case.batched_cases()))
                else:
                    self._add_batched_passes(batched_passes, suite_name, case.file)
        self._end_suite(suite, start)

    def _end_suite(self, suite: Suite | None, start: int) -> int:
        """Returns where the next one starts."""
        parsed, end = self._parsed, len(self._parsed.test)
        if suite is None:
            return end
        runner, text = suite.report.runner, suite.stamp
        stamp = moment_of(text, zoneless_is_utc=True) if ":" in text else None
        is_host = runner.hostname_is_host and suite.hostname not in _PLACEHOLDER_HOSTS
        parsed.suites.append(
            ReadSuite(
                positions=range(start, end),
                digest=suite.digest if stamp else None,
                stamp=int(stamp.timestamp()) if stamp else None,
                cached=suite.cached,
                started_at=moment_of(text, zoneless_is_utc=runner.writes_utc),
                host=label(suite.hostname) if is_host else None,
            )
        )
        return end

    def _add_batched_passes(self, batched_passes: BatchedPasses, suite_name: str, file: str | None) -> None:
        parsed, tests, size = self._parsed, self._parsed.tests, len(batched_passes.keys)
        places = {name: (suite_name, name, file, False, 1) for name in set(batched_passes.classnames)}
        parsed.test.extend(range(len(tests), len(tests) + size))
        parsed.outcome += [Outcome.PASSED] * size
        parsed.seconds += batched_passes.seconds
        parsed.retry += [0] * size
        tests.keys += batched_passes.keys
        tests.names += batched_passes.names
        tests.places += map(places.__getitem__, batched_passes.classnames)

    def _volatile_keys(self, case: TestCase) -> Volatile:
        keys = volatile_keys(case)
        if keys.literal == case.key:  # which no other test has
            return keys
        self._literal_keys[keys.literal] += 1
        number = self._literal_keys[keys.literal]
        return keys if number == 1 else keys._replace(literal=namesake_key(keys.literal, number))

    def _add_detailed(self, test: int, case: TestCase, variant: str) -> None:
        parsed, detail = self._parsed, case.detail or Detail()
        for retry, attempt in enumerate(_attempts_of(case, detail), start=detail.retry):
            position = len(parsed.test)
            if position >= self._max_attempts:
                raise past_limit(case.suite.report.name, f"{self._max_attempts:,} cases", "CASES")
            parsed.test.append(test)
            parsed.outcome.append(attempt.outcome)
            parsed.seconds.append(attempt.seconds)
            parsed.retry.append(min(retry, MAX_RETRY))
            case.suite.report.has_cut_retries |= retry > MAX_RETRY
            if attempt.failure:
                parsed.failures[position] = self._shared(attempt.failure)
                if not retry:
                    self._first_failures[test, variant] = position
            elif retry and attempt.outcome is Outcome.PASSED and detail.output:
                self._add_passing_output(self._first_failures.pop((test, variant), None), detail.output)
            if variant:
                parsed.variant[position] = variant
            if attempt.is_main:
                self._add_measures(position, detail)

    def _add_passing_output(self, position: int | None, output: str) -> None:
        """Kept with the failure that the retry followed, to be read beside it."""
        failure = None if position is None else self._parsed.failures[position]
        # Skip it if the failure had a secret masked: this output may repeat it in a form that we miss.
        if position is not None and failure and MASK not in failure.message + failure.text + failure.output:
            passing = replace(failure, passing_output=cleaned(output)[0])
            self._parsed.failures[position] = self._shared(passing)

    def _shared(self, failure: Failure) -> Failure:
        """In an outage thousands of tests fail alike, and one copy serves them all."""
        if len(self._failures) > _REMEMBERED_FAILURES:
            self._failures.clear()
        return self._failures.setdefault(failure, failure)

    def _add_measures(self, position: int, detail: Detail) -> None:
        parsed = self._parsed
        if detail.assertions is not None:
            parsed.assertions[position] = detail.assertions
        if detail.output_size is not None:
            parsed.output_size[position] = detail.output_size
        if detail.worker is not None:
            parsed.worker[position] = detail.worker
        if detail.observed is not None:
            parsed.observed[position] = detail.observed


def _attempts_of(case: TestCase, detail: Detail) -> Iterator[_Attempt]:
    """In order of time. Reruns follow the failure that caused them, wherever they are written."""
    outcome = case.outcome
    failure = _main_failure(case, detail) if outcome is Outcome.FAILED else None
    later = [result for result in detail.retries if failure and result.tag.startswith("rerun")]
    earlier = [result for result in detail.retries if not (failure and result.tag.startswith("rerun"))]
    yield from map(_failed_attempt, earlier)
    if detail.invocations > 1 and not detail.retries and outcome is not Outcome.SKIPPED:
        yield from [_failed_attempt(case.unrecorded_failure())] * (detail.invocations - 1)
    yield _Attempt(outcome, case.seconds, failure, is_main=True)
    yield from map(_failed_attempt, later)


def _main_failure(case: TestCase, detail: Detail) -> Failure:
    results = case.failures
    failure = _failure_of(results, detail.output)
    if results and results[0].tag == UNRECORDED:
        return replace(failure, output=f"{results[0].output}\n{failure.output}".rstrip())
    return failure


def _failed_attempt(result: Result) -> _Attempt:
    return _Attempt(Outcome.FAILED, result.seconds, _failure_of([result], result.output))


def _failure_of(results: list[Result], output: str) -> Failure:
    """One attempt's failure. The first result that says anything leads: later ones tend to follow from it."""
    telling = [result for result in results if result.message or result.text.strip()] or results
    if not telling:
        return Failure("", "", "", *cleaned(output))
    first = telling[0]
    text = first.text
    if len(telling) > 1:
        text = capped("\n\n".join(result.text.strip() or result.message for result in telling), TEXT_CHARS)
    return Failure(first.type, *cleaned(first.message, text, output))
