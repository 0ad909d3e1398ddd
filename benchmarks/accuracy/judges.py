"""Flakeboard, and two naive rules to compare it with."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from flakeboard.domain.analysis.lineage import default_branch
from flakeboard.domain.analysis.project import analyse
from flakeboard.domain.history import History, Upload
from flakeboard.domain.origin import Env
from flakeboard.domain.parsed_reports import Outcome

# The chance given to another failure of a test that is called broken, and has just failed in that variant.
STAYS_BROKEN = 0.9

Strips = Mapping[tuple[int, str], list[bool]]  # by test and variant: whether each first attempt failed


@dataclass(frozen=True)
class Answers:
    verdicts: Mapping[int, str]
    rate: Callable[[int, str], float]  # of a test, in a variant
    outages: frozenset[int] = frozenset()  # uploads


def flakeboard(history: History, _: Strips) -> Answers:
    analysis = analyse(history)

    def rate(test: int, variant: str) -> float:
        assessment = analysis.assessments[test]
        own = [each.recent for each in assessment.variants if each.variant == variant]
        recent = own[0] if own else assessment.recent_rate
        return recent.value if recent else 0.0

    verdicts = {test: each.verdict.value for test, each in analysis.assessments.items()}
    return Answers(verdicts, rate, frozenset(outage.upload for outage in analysis.overview.outages))


def same_commit(history: History, strips: Strips) -> Answers:
    """Flaky if it passed and failed on one commit, broken if its last run failed. One rate for all runs."""
    seen = defaultdict(set)
    for upload, test, failed in results(history, history.uploads, failing_tests(history), retries=True):
        seen[test, upload.origin.commit, upload.origin.variant].add(failed)
    verdicts = {test: "broken" for (test, _), strip in strips.items() if strip[-1]}
    verdicts |= {test: "flaky" for (test, *_), outcomes in seen.items() if len(outcomes) > 1}
    pooled = defaultdict(list)
    for (test, _), strip in strips.items():
        pooled[test] += strip
    return Answers(verdicts, lambda test, _: np.mean(pooled[test]))


def flips(_: History, strips: Strips) -> Answers:
    """Flaky if its outcome changed 3 times, broken if its last 3 runs failed. The rate of its last 20."""
    changes = defaultdict(int)
    for (test, _variant), strip in strips.items():
        changes[test] += sum(one != other for one, other in pairwise(strip))
    verdicts = {test: "flaky" for test, number in changes.items() if number >= 3}
    verdicts |= {test: "broken" for (test, _), strip in strips.items() if sum(strip[-3:]) == 3}
    return Answers(verdicts, lambda test, variant: np.mean(strips.get((test, variant), [False])[-20:]))


JUDGES = {"Flakeboard": flakeboard, "Same commit": same_commit, "Flips": flips}


def failing_tests(history: History) -> np.ndarray:
    """By id, whether the test ever failed."""
    failing = np.zeros(max(history.names) + 1, np.bool_)
    for attempts in history.attempts.values():
        failing[attempts.test[attempts.outcome == Outcome.FAILED]] = True
    return failing


def on_default_branch(history: History) -> list[Upload]:
    """The uploads from CI, or all of them for a team that does not test its default branch."""
    branch = default_branch(None, history.uploads)
    in_ci = [upload for upload in history.uploads if upload.origin.env is Env.CI]
    return [upload for upload in in_ci if upload.origin.branch == branch] or in_ci


def results(
    history: History, uploads: list[Upload], tests: np.ndarray, *, retries: bool = False
) -> Iterator[tuple[Upload, int, bool]]:
    for upload in uploads:
        attempts = history.attempts[upload.id]
        wanted = (
            tests[attempts.test] & (attempts.outcome != Outcome.SKIPPED) & (retries | (attempts.retry == 0))
        )
        failed = attempts.outcome[wanted] == Outcome.FAILED
        for test, has_failed in zip(attempts.test[wanted].tolist(), failed.tolist(), strict=True):
            yield upload, test, has_failed
