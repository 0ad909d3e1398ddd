"""One test function after its fix: the clean runs that it has, and any relapse."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from flakeboard.domain.analysis.divergence.sides import WHOLE_SUITE
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.members import FAILURES, FindingKind, Member
from flakeboard.domain.cases.verification.ancestry import FixTrace
from flakeboard.domain.cases.verification.baseline import BaselineIndex, baseline_of, extended, functions_of
from flakeboard.domain.cases.verification.observations import (
    FindingObservation,
    FindingState,
    observe_finding,
    suite_mismatch,
    suspects_of,
)
from flakeboard.domain.cases.verification.proof import Baseline, Check, Uncounted
from flakeboard.domain.history import Upload
from flakeboard.domain.significance import FEWEST_RUNS, clean_runs_needed

RUNS_FOR_WAIT_ESTIMATE = 50


@dataclass(slots=True)
class _RunTally:
    """One test's runs with the fix, up to any relapse."""

    clean_times: list[int]
    uncounted: Counter[Uncounted] = field(default_factory=Counter)
    relapse: FindingObservation | None = None
    novel: list[FindingObservation] = field(default_factory=list)  # failures with a new signature


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: Check
    relapse: FindingObservation | None
    novel: Sequence[FindingObservation]


def check_functions(
    case: Case, members: Sequence[Member], trace: FixTrace, context: CaseContext
) -> list[CheckResult]:
    checks = case.verification.checks if case.verification else ()
    of_checks, saved = BaselineIndex(check.record for check in checks), BaselineIndex(case.records)
    checked = []
    for function in functions_of(members):
        place = of_checks.place_of(function)
        earlier = None if place is None else checks[place]
        checked.append(_check_function(case, function, earlier, saved.find(function), trace, context))
    return checked


def _check_function(
    case: Case,
    members: Sequence[Member],
    earlier: Check | None,
    saved: Baseline | None,
    trace: FixTrace,
    context: CaseContext,
) -> CheckResult:
    kept = earlier.record if earlier else None
    records = filter(None, (kept, saved))
    suspects = suspects_of(members, context) or next((each.suspects for each in records if each.suspects), ())
    observations = {member.test: observe_finding(member, context, suspects) for member in members}
    pooled = [each for own in observations.values() for each in own]
    baseline = _baseline(case, members, pooled, kept, saved, trace, context)
    baseline = replace(baseline, suspects=suspects)
    needed = _needed(baseline)

    tallies = {}
    for test, own in observations.items():
        times = earlier.clean_times.get(test, ()) if earlier else ()
        tally = _RunTally([time for time in times if time < int(context.start.timestamp())])
        _count(tally, own, baseline, needed, trace, context, proven=case.verified)
        tallies[test] = tally

    failing = set(baseline.failing_tests)
    required = [test for test in tallies if test in failing] or list(tallies)
    slowest = min(required, key=lambda test: len(tallies[test].clean_times))
    clean = len(tallies[slowest].clean_times)
    if needed and clean < needed and (cached := cached_with_fix(slowest, trace, context)):
        tallies[slowest].uncounted[Uncounted.CACHED] = len({upload.run for upload in cached})
    check = Check(
        record=baseline,
        needed=needed,
        clean=clean,
        slowest_test=slowest,
        uncounted=dict(tallies[slowest].uncounted),
        wait_seconds=None
        if needed is None
        else _wait(needed - clean, observations[slowest], baseline, context),
        clean_times={test: tuple(tallies[test].clean_times) for test in required},
    )
    relapses = (tally.relapse for tally in tallies.values() if tally.relapse)
    first = min(relapses, key=lambda each: each.execution.upload.at, default=None)
    return CheckResult(check, first, [each for tally in tallies.values() for each in tally.novel])


def cached_with_fix(test: int, trace: FixTrace, context: CaseContext) -> list[Upload]:
    return [upload for upload in context.cached_in(test) if upload.id in trace.uploads]


def _needed(baseline: Baseline) -> int | None:
    if baseline.topic != FAILURES:
        return FEWEST_RUNS
    return clean_runs_needed(baseline.failures, baseline.runs) if baseline.failures else None


def _baseline(
    case: Case,
    members: Sequence[Member],
    observations: Sequence[FindingObservation],
    kept: Baseline | None,
    saved: Baseline | None,
    trace: FixTrace,
    context: CaseContext,
) -> Baseline:
    seen_at = trace.location.seen_at
    old_code = [each for each in observations if each.execution.upload.id not in trace.uploads]
    before = [each for each in old_code if seen_at is None or each.execution.upload.at <= seen_at]
    last_fix_at = case.refuted[-1].fix_seen_at if case.refuted else None
    baseline = baseline_of(members, before, context, (kept, saved), last_fix_at)

    slid = kept is not None and kept.failures > 0 and kept.since is not None and kept.since < context.start
    stored = kept if slid or (kept and kept.failures and not saved) else saved
    # Once a test passes where it never did, the analysis reads its old failures there as unfinished work.
    reread = (
        members[0].finding.kind is not FindingKind.FLAKY and stored and stored.failures > baseline.failures
    )
    if stored and _prefer_stored(stored, baseline, seen_at, better=slid or bool(reread)):
        failing = {*stored.failing_tests, *baseline.failing_tests}
        baseline = replace(
            extended(stored, before, context), tests=baseline.tests, failing_tests=tuple(sorted(failing))
        )
    elif not baseline.failures and any(each.state is FindingState.PRESENT for each in old_code):
        # It has failed only on branches that lack the fix, since the fix was first seen.
        baseline = baseline_of(members, old_code, context, (kept, saved))

    # Failures on code without the fix add to the known signatures of the old failure.
    known = {*baseline.signatures, *_signatures(old_code, FindingState.PRESENT)} or _signatures(
        before, FindingState.UNCERTAIN
    )
    return replace(baseline, signatures=tuple(sorted(known)))


def _prefer_stored(stored: Baseline, fresh: Baseline, seen_at: datetime | None, *, better: bool) -> bool:
    """Whether to use the baseline from an earlier pass instead of the one that the window now gives."""
    if seen_at is not None and stored.since is not None and stored.since >= seen_at:
        return False
    before_fix = seen_at is None or (stored.until is not None and stored.until <= seen_at)
    return not fresh.failures or (better and before_fix and stored.tests == fresh.tests)


def _signatures(observations: Sequence[FindingObservation], state: FindingState) -> set[int]:
    return {signature for each in observations if each.state is state for signature in each.signatures}


def _count(
    tally: _RunTally,
    observations: Sequence[FindingObservation],
    baseline: Baseline,
    needed: int | None,
    trace: FixTrace,
    context: CaseContext,
    *,
    proven: bool,
) -> None:
    seen_at = trace.location.seen_at
    for each in observations:
        upload = each.execution.upload
        enough = proven or (needed is not None and len(tally.clean_times) >= needed)
        if upload.id not in trace.uploads:
            if seen_at is not None and upload.at > seen_at and not enough:
                tally.uncounted[Uncounted.WITHOUT_FIX] += 1
            continue
        state = _compare_with_baseline(baseline, each, context, proven=enough)
        if state is Uncounted.OTHER_FAILURE and each.state is FindingState.PRESENT:
            tally.novel.append(each)
        if state is FindingState.PRESENT or (
            state is FindingState.UNCERTAIN and _is_finished(each, trace, context)
        ):
            tally.relapse = each
            return
        if enough:
            continue
        if isinstance(state, Uncounted):
            tally.uncounted[state] += 1
        elif state is FindingState.UNCERTAIN:
            tally.uncounted[Uncounted.BEFORE_DOUBT] += len(tally.clean_times) + 1
            tally.clean_times.clear()
        elif needed is not None:
            tally.clean_times.append(int(upload.at.timestamp()))


def _compare_with_baseline(
    baseline: Baseline, observation: FindingObservation, context: CaseContext, *, proven: bool
) -> FindingState | Uncounted:
    """The old failure is a relapse anywhere. A pass counts only under the conditions in which it failed."""
    if observation.state is FindingState.ABSENT:
        return _condition_mismatch(baseline, observation, context) or FindingState.ABSENT
    signatures = observation.signatures
    can_tell = (
        baseline.topic == FAILURES and baseline.signatures and signatures and not baseline.any_signature
    )
    # A fix often edits the line that failed, so until it is proven the same error refutes it from any place.
    ways = set if proven else context.errors
    if (
        isinstance(observation.state, FindingState)
        and can_tell
        and ways(signatures).isdisjoint(ways(baseline.signatures))
    ):
        return Uncounted.OTHER_FAILURE
    return observation.state


def _condition_mismatch(
    baseline: Baseline, observation: FindingObservation, context: CaseContext
) -> Uncounted | None:
    """How its run differs from those in which the finding showed."""
    upload = observation.execution.upload
    if not baseline.conditions.include(upload.origin.env, observation.execution.variant, upload.origin.host):
        return Uncounted.OTHER_CONDITIONS
    return suite_mismatch(baseline.conditions.suite, upload, context, order_matters=observation.order_matters)


def _is_finished(observation: FindingObservation, trace: FixTrace, context: CaseContext) -> bool:
    """Whether it ran the fix as claimed or as merged, with nobody's unfinished work on top."""
    origin = observation.execution.upload.origin
    is_fix = trace.fix.is_commit(origin.commit) or trace.fix.is_commit(origin.head_commit)
    return not origin.dirty and (is_fix or context.commits.on_default_branch(origin))


def _wait(
    remaining: int, observations: Sequence[FindingObservation], baseline: Baseline, context: CaseContext
) -> float | None:
    if remaining <= 0:
        return 0.0
    counted = (
        each
        for each in reversed(observations)
        if isinstance(each.state, FindingState) and not _condition_mismatch(baseline, each, context)
    )
    recent = [each.execution.upload.at for each in islice(counted, RUNS_FOR_WAIT_ESTIMATE)]
    if len(recent) < 2:
        return None
    # Up to the project's newest run, so that the wait grows when the test stops running.
    return float(round(remaining * (context.end - recent[-1]).total_seconds() / (len(recent) - 1)))


def missing_again(member: Member, trace: FixTrace, context: CaseContext) -> Upload | None:
    """The latest upload of a side whose runs with the fix have stopped holding the test.

    It takes as many runs of the whole suite as prove a fix, and the other side must have gone on running the
    test: otherwise it was deleted.
    """
    finding = member.finding
    executed = [each.upload for each in context.executions(member.test)]
    present = sorted([*executed, *context.cached_in(member.test)], key=lambda upload: upload.at)
    here = [upload for upload in present if upload.origin.env is finding.side]
    outages = {outage.run for outage in context.analysis.overview.outages}
    runs: dict[int, list[Upload]] = defaultdict(list)
    for upload in sorted(context.history.uploads, key=lambda upload: (upload.at, upload.id)):
        if upload.origin.env is finding.side and upload.run not in outages:
            runs[upload.run].append(upload)

    def size(run: Sequence[Upload]) -> int:
        return sum(map(context.size, run))

    whole = WHOLE_SUITE * max(map(size, runs.values()), default=0)
    absent = [
        first
        for first, *others in runs.values()
        if first.id in trace.uploads
        and context.commits.on_default_branch(first.origin)
        and (not finding.hosts or first.origin.host in finding.hosts)
        and (not here or first.at > here[-1].at)
        and size([first, *others]) >= whole
    ]
    if len(absent) < FEWEST_RUNS:
        return None
    lives_on = any(
        upload.id in trace.uploads and upload.at > absent[FEWEST_RUNS - 1].at for upload in executed
    )
    return absent[-1] if lives_on else None
