"""Reads the JUnit XML reports of one upload."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.parsed_reports import MAX_RETRY, Limits, ParsedReports
from flakeboard.domain.report import Report
from flakeboard.domain.runners import RUNNERS, tools_behind
from flakeboard.domain.wording import label
from flakeboard.junit.attempts import Columns
from flakeboard.junit.digests import digest_suites
from flakeboard.junit.duplicates import NamesakeCounts, settle_duplicates, warn_of_disagreeing_reports
from flakeboard.junit.identity import assign_keys
from flakeboard.junit.parser import Parser
from flakeboard.junit.refusals import CompanionError
from flakeboard.junit.reruns import attempt_files, link_retries
from flakeboard.junit.sources import UNNAMED, Unpacker
from flakeboard.junit.values import count_of

_DEFAULT_LIMITS = Limits()
_MAX_WARNINGS = 20
_FILES_NAMED = 20
_ROUNDING_ALLOWANCE = 1.2


def read_reports(
    sources: Iterable[tuple[str, BinaryIO]],
    limits: Limits = _DEFAULT_LIMITS,
    *,
    strip_repeats: bool = False,
    namesakes: NamesakeCounts = lambda keys: {},
) -> ParsedReports:
    """Reads every source, or refuses them all with an `InvalidError` or a `TooLargeError`.

    A source is a name for messages and a seekable file of XML, gzip, zip or tar. `strip_repeats` reads
    pytest-repeat's `test[2-3]` as a repeat of `test`; it is optional because parameters can look the same.
    """
    parsed = ParsedReports()
    reports = _parse_all(sources, limits, parsed)
    warnings = [*parsed.warnings, *_missing_cases(reports)]
    attempts = attempt_files(reports)
    digest_suites(reports)
    for runner in RUNNERS:
        runner.prepare_upload(reports)
    _describe_run(reports, parsed)
    for report in reports:
        report.runner.prepare(report)
        assign_keys(report, strip_repeats=strip_repeats)
    shared_keys = settle_duplicates(reports, namesakes)
    if shared_keys and len(reports) > 1:
        reports = link_retries(reports, attempts)
        warn_of_disagreeing_reports(reports, shared_keys)
    columns = Columns(parsed, shared_keys, limits.cases)
    for number, report in enumerate(reports, start=1):
        start = len(parsed.test)
        columns.add(report)
        if parsed.in_order and len(reports) > 1:
            _keep_processes_apart(parsed, start, number)
        warnings += report.warnings
        if report.has_cut_retries:
            warnings.append(
                f"{report.name} retries a test more than {MAX_RETRY} times. Later retries are left out "
                "or are not numbered. To measure a rate, repeat the test instead of retrying it."
            )
    parsed.warnings = _abridged(warnings)
    return parsed


def _parse_all(
    sources: Iterable[tuple[str, BinaryIO]], limits: Limits, parsed: ParsedReports
) -> list[Report]:
    """The distinct reports, by time stamp and then by content, so that wrapping cannot reorder them."""
    unpacker, parser = Unpacker(limits), Parser(limits)
    reports: dict[bytes, Report] = {}
    companions: list[CompanionError] = []
    for name, chunks in unpacker.documents(sources):
        content = hashlib.sha256()
        try:
            report = parser.parse(name, _hashed(chunks, content))
        except CompanionError as error:
            companions.append(error)
            parsed.warnings.append(f"{name} is not JUnit XML and was passed over.")
            continue
        parsed.files += 1
        if parsed.files <= _FILES_NAMED and (path := [part for part in unpacker.path if part != UNNAMED]):
            parsed.file_names.append("/".join(path))
        reports.setdefault(content.digest(), report)
    if not reports:
        where = label(", ".join(unpacker.names)) or "the upload"
        raise (
            companions[0]
            if companions
            else InvalidError(
                f"There is no report in {where}. Send JUnit XML files; in an archive, name them *.xml."
            )
        )
    parsed.digest = hashlib.sha256(b"".join(sorted(reports))).hexdigest()
    parsed.warnings += unpacker.warnings
    if parser.budget.is_strained:
        parsed.warnings.append("There is so much failure text that later failures keep less of theirs.")
    return [
        reports[digest] for digest in sorted(reports, key=lambda digest: (_stamp(reports[digest]), digest))
    ]


def _hashed(chunks: Iterator[bytes], content: "hashlib._Hash") -> Iterator[bytes]:
    for chunk in chunks:
        content.update(chunk)
        yield chunk


def _stamp(report: Report) -> str:
    return report.first_suite.get("timestamp", "")


def _missing_cases(reports: Sequence[Report]) -> Iterator[str]:
    """Among reports that have cases, an empty one is routine unless its header promised some."""
    has_cases = any(report.cases for report in reports)
    for report in reports:
        declared = count_of(report.root.get("tests") or report.first_suite.get("tests"))
        if not report.cases and (declared or not has_cases):
            claim = f", though its header counts {declared:,}" if declared else ""
            yield f"{report.name} lists no test cases{claim}. Check that the runner found and ran the tests."


def _describe_run(reports: Sequence[Report], parsed: ParsedReports) -> None:
    seeds = (
        report.first_suite.get("seed") or report.root.get("random_seed") or report.seed for report in reports
    )
    parsed.producers = tuple(
        sorted({report.runner.name for report in reports if report.cases} | tools_behind(reports))
    )
    parsed.seed = next((label(seed) for seed in seeds if seed), None)
    parsed.probe = next((report.observed for report in reports if report.observed), None)
    parsed.in_order = all(map(_ran_in_order, reports))


def _ran_in_order(report: Report) -> bool:
    """Whether the cases are written in the order in which one process ran them."""
    if "flakeboard" in report.first_suite or not report.cases:  # the probe names each case's process
        return True
    if not report.runner.writes_in_order:
        return False
    first, last = report.cases[0].suite, report.cases[-1].suite
    if first is not last or not first.seconds:
        return True
    # Tests that took longer in sum than their suite did ran side by side, as under xdist.
    total = sum(case.seconds or 0 for case in report.cases)
    total += sum(sum(case.batched_passes.seconds) for case in report.cases if case.batched_passes)
    return total <= first.seconds * _ROUNDING_ALLOWANCE


def _keep_processes_apart(parsed: ParsedReports, start: int, report_number: int) -> None:
    """Each report is a process of its own, so its first test did not run after the previous one's last."""
    workers: dict[str, str] = {}
    for position in range(start, len(parsed.test)):
        worker = parsed.worker.get(position, "")
        parsed.worker[position] = workers.setdefault(worker, f"{report_number}/{worker}".rstrip("/"))


def _abridged(warnings: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(warnings))
    if len(distinct) <= _MAX_WARNINGS:
        return distinct
    return [*distinct[:_MAX_WARNINGS], f"There are {len(distinct) - _MAX_WARNINGS:,} more warnings."]
