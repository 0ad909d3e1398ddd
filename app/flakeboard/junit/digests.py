"""Recognises a suite that comes again: by its cases as they were written, and its own time stamp."""

import hashlib
from array import array
from collections.abc import Sequence

from flakeboard.domain.parsed_reports import DIGEST_BYTES
from flakeboard.domain.report import Report, Suite, TestCase


def digest_suites(reports: Sequence[Report]) -> None:
    """Also drops the suites that an aggregate, such as Ant's, repeats from the files beside it."""
    owners: dict[bytes, Report] = {}
    for report in reports:
        copies = set()
        for suite, cases in report.by_suite().items():
            if suite.stamp:
                suite.digest = _digest(suite, cases)
                if owners.setdefault(suite.digest, report) is not report:
                    copies.add(suite)
        if copies:
            report.drop(copies)


def _digest(suite: Suite, cases: Sequence[TestCase]) -> bytes:
    """Digests are stored: after a change here, what is already cached would count once more."""
    texts = [*suite.path, suite.file or "", suite.hostname, suite.stamp, str(suite.seconds)]
    seconds = array("d")
    for case in cases:
        if detail := case.detail:
            texts += (result.tag for result in (*detail.results, *detail.retries))
        texts.append(case.name)
        seconds.append(case.seconds or 0)
        if case.batched_passes:
            texts += case.batched_passes.names
            seconds.extend(case.batched_passes.seconds)
    return hashlib.sha256("\0".join(texts).encode() + seconds.tobytes()).digest()[:DIGEST_BYTES]
