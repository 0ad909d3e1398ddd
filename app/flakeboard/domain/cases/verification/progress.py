"""Verifies a claimed fix or reopens its case on a relapse, and puts its progress into words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from zlib import crc32

from flakeboard.domain.cases.case import (
    Authorship,
    Case,
    Change,
    EventKind,
    Resolution,
    Stage,
    noted,
    open_at,
    revised,
    unclaimed,
)
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.editing import refuted
from flakeboard.domain.cases.hunts import failed_replay, proven_by_replays, replay_progress
from flakeboard.domain.cases.members import FAILURES, FindingKind, Member
from flakeboard.domain.cases.summary import last_seen
from flakeboard.domain.cases.verification.ancestry import SHORT_HASH, Fix, FixTrace
from flakeboard.domain.cases.verification.clean_runs import (
    CheckResult,
    cached_with_fix,
    check_functions,
    missing_again,
)
from flakeboard.domain.cases.verification.observations import FindingObservation
from flakeboard.domain.cases.verification.proof import (
    Check,
    FixLocation,
    ReplayProgress,
    Uncounted,
    Verification,
)
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.runners import cache_advice
from flakeboard.domain.wording import WHERE, plural

# A test that stopped running this long before the fix was not removed by it, and need not pass for it.
RETIRED_AFTER = timedelta(days=7)
# A fix may be proven on its branch. If it is still not merged after this long, it has fixed nothing.
TIME_TO_MERGE = timedelta(days=14)

UNCOUNTED = {
    Uncounted.WITHOUT_FIX: "not known to hold the fix",
    Uncounted.OTHER_CONDITIONS: "under other conditions",
    Uncounted.WITHOUT_SUITE: "without the rest of the suite",
    Uncounted.NOT_SHUFFLED: "not shuffled",
    Uncounted.BEFORE_POLLUTER: "not after the suspected polluter",
    Uncounted.WITHOUT_LOAD: "not under load",
    Uncounted.OTHER_HOURS: "at other hours",
    Uncounted.SKIPPED: "skipped",
    Uncounted.CACHED: "restored from a cache",
    Uncounted.HOLLOW: "hollow",
    Uncounted.OUTAGE: "in an outage",
    Uncounted.NOT_OBSERVED: "not observed",
    Uncounted.OTHER_FAILURE: "failed in another way",
    Uncounted.BEFORE_DOUBT: "up to a failure on unfinished work that looks like the old one",
}


@dataclass(frozen=True, slots=True)
class VerificationUpdate:
    change: Change
    novel: Sequence[FindingObservation] = ()  # failures since the fix with a new signature


def verify_fix(case: Case, context: CaseContext) -> VerificationUpdate:
    """Replays everything since the fix, so the outcome does not depend on how often this is called."""
    if case.claimed_at is None or _is_unaffected(case, context):
        return VerificationUpdate(Change(case))
    earlier = case.verification
    checksum = _checksum(case, context)
    if earlier and earlier.checksum == checksum:
        return VerificationUpdate(Change(case))
    by = Authorship(context.now, automatic=True)
    fix = Fix(case.fix_commit, case.fix_pull_request, case.claimed_at)
    trace = context.trace(fix, earlier.fix if earlier else FixLocation())
    context.fetch_executions(case.tests)
    checked = check_functions(case, _active(case, trace, context), trace, context)
    novel = [observation for each in checked for observation in each.novel]
    verification = replace(_verification(case, checked, novel, trace, context), checksum=checksum)
    change = _progress_events(replace(case, verification=verification), verification, earlier, novel, by)

    relapses = (each.relapse for each in checked if each.relapse)
    relapse = min(relapses, key=lambda each: each.execution.upload.at, default=None)
    replay = failed_replay(case, trace.holds)
    if not case.verified and case.resolution is not Resolution.HARDENED and (proof := _proof(change.case)):
        change = change.then(_verified(change.case, proof, by))
    if relapse:
        change = change.then(
            _relapsed(change.case, _describe(case, relapse), by, relapse.execution.upload.id)
        )
    elif replay:
        why = f"A replay of hunt {replay.hunt} failed with the fix in place."
        change = change.then(_relapsed(change.case, why, by))
    elif absence := _absence(case, trace, context):
        why, upload = absence
        change = change.then(_relapsed(change.case, why, by, upload))
    elif _never_merged(change.case, context):
        why = f"It still fails, and {fix_name(case)} has not been seen on the default branch."
        change = change.then(
            revised(open_at(unclaimed(case), Stage.FIXING), by.event(EventKind.RETURNED, why))
        )
    return VerificationUpdate(change, novel)


def _checksum(case: Case, context: CaseContext) -> int:
    """Covers every input that could change the outcome. Once a fix is settled, only a failure can."""
    runs: object = context.checksum
    if _settled(case) and all(member.finding.kind.about_failures for member in case.members):
        runs = [[(f.upload, f.standing) for f in context.assessment(test).failures] for test in case.tests]
    return crc32(repr((runs, case.tests, len(case.hunts), len(case.replays), case.resolution)).encode())


def _settled(case: Case) -> bool:
    landed = case.verification is not None and case.verification.fix.landed_at is not None
    return landed and (case.verified or case.resolution is Resolution.HARDENED)


def _is_unaffected(case: Case, context: CaseContext) -> bool:
    """Whether this pass cannot change a closed case, as is true of most."""
    if (
        case.verification is None
        or case.closed_at is None
        or any(r.at >= case.closed_at for r in case.replays)
        or any(member.finding.kind is FindingKind.MISSING for member in case.members)
    ):
        return False
    fix, seen = case.verification.fix, last_seen(case, context)
    if resource := case.lead.finding.resource:
        seen = max(filter(None, (seen, context.last_touched(resource))), default=None)
    quiet = seen is None or (fix.seen_at is not None and seen < fix.seen_at)
    return quiet and (_settled(case) or case.closed_at < context.start)


def _active(case: Case, trace: FixTrace, context: CaseContext) -> Sequence[Member]:
    cutoff = (trace.location.seen_at or context.end) - RETIRED_AFTER

    def retired(member: Member) -> bool:
        executions = context.executions(member.test)
        stopped = context.assessment(member.test).stopped_running
        is_absent = not executions or (stopped and executions[-1].upload.at < cutoff)
        return is_absent and all(upload.at < cutoff for upload in context.cached_in(member.test))

    return [member for member in case.members if not retired(member)] or case.members


def _verification(
    case: Case,
    checked: Sequence[CheckResult],
    novel: Sequence[FindingObservation],
    trace: FixTrace,
    context: CaseContext,
) -> Verification:
    signatures = {signature for each in novel for signature in each.signatures}
    if case.verification:
        signatures.update(case.verification.new_signatures)
    new_signatures = tuple(sorted(signatures))
    if case.verified and case.verification:
        return replace(case.verification, fix=trace.location, new_signatures=new_signatures)
    progress = replay_progress(case, [each.check.record for each in checked], trace.holds)
    replayed, replays = proven_by_replays(case, progress), next(iter(progress), None)
    checks = sorted((_with_replays(each.check, replayed) for each in checked), key=_runs_to_go, reverse=True)
    note = progress_note(case, checks[0], trace.location, replays)
    if advice := _cache_advice(checks[0], trace, context):
        note += f" It is waiting for real runs. {advice}"
    if case.resolution is Resolution.HARDENED:
        note = "The case reopens if the same failure comes back."
    return Verification(tuple(checks), trace.location, note, replays, new_signatures, cache_advice=advice)


def _cache_advice(check: Check, trace: FixTrace, context: CaseContext) -> str:
    if Uncounted.CACHED not in check.uncounted:
        return ""
    return cache_advice(cached_with_fix(check.slowest_test, trace, context)[-1].producers)


def _with_replays(check: Check, replayed: set[int]) -> Check:
    """Replays verify only the function that was hunted, and not others in its case."""
    if check.record.topic != FAILURES or replayed.isdisjoint(check.record.tests):
        return check
    return replace(check, replayed=True, wait_seconds=0.0)


def _runs_to_go(check: Check) -> tuple[int, int]:
    return (-1, 0) if check.needed is None or check.replayed else (check.needed - check.clean, check.needed)


def _progress_events(
    case: Case,
    now: Verification,
    earlier: Verification | None,
    novel: Sequence[FindingObservation],
    by: Authorship,
) -> Change:
    events = []
    if (
        now.fix.seen_at
        and not (earlier and earlier.fix.seen_at)
        and case.resolution is not Resolution.HARDENED
    ):
        events.append(by.event(EventKind.FIX_SEEN, f"A run held {fix_name(case)} for the first time."))
    known = set(earlier.new_signatures if earlier else ())
    if news := next((each for each in novel if not known.issuperset(each.signatures)), None):
        text = "Failed with a new signature. That is another finding, and says nothing of this fix."
        events.append(replace(by.event(EventKind.NEW_SIGNATURE, text), upload=news.execution.upload.id))
    return noted(case, *events) if events else Change(case)


def _proof(case: Case) -> str | None:
    verification = case.verification
    if verification is None:
        return None
    furthest = verification.checks[0]
    if furthest.needed is not None and not furthest.replayed:
        return proof_by_runs(furthest) if furthest.clean >= furthest.needed else None
    replayed = any(check.replayed for check in verification.checks)
    return proof_by_replays(case, verification.replays) if replayed and verification.replays else None


def _verified(case: Case, proof: str, by: Authorship) -> Change:
    verification = case.verification and replace(
        case.verification,
        note=proof,
        cache_advice="",
        checks=tuple(replace(check, wait_seconds=0.0) for check in case.verification.checks),
    )
    closed = replace(
        case,
        stage=Stage.CLOSED,
        resolution=Resolution.FIXED,
        verified=True,
        verification=verification,
        closed_at=case.closed_at or by.at,
    )
    return revised(closed, by.event(EventKind.VERIFIED, f"Fix verified. {proof}"))


def _relapsed(case: Case, why: str, by: Authorship, upload: int | None = None) -> Change:
    event = by.event(EventKind.RELAPSED, f"Reopened, and the hypothesis is refuted. {why}")
    return revised(refuted(case, why, by.at, upload), replace(event, upload=upload))


def _describe(case: Case, relapse: FindingObservation) -> str:
    execution, origin = relapse.execution, relapse.execution.upload.origin
    name = next(member.name.name for member in case.members if member.test == relapse.test)
    if execution.first is not Outcome.FAILED:
        what = "showed the finding again"
    else:
        what = "passed only on retry" if execution.last is Outcome.PASSED else "failed in the same way"
    commit = f" at {origin.commit[:10]}" if origin.commit else ""
    return f"{name} {what} {WHERE[origin.env]}{commit}, with {fix_name(case)} in place."


def _absence(case: Case, trace: FixTrace, context: CaseContext) -> tuple[str, int] | None:
    """What to say of a test that is missing again, and the upload that shows it."""
    for member in case.members:
        if member.finding.kind is FindingKind.MISSING and (upload := missing_again(member, trace, context)):
            where = WHERE[upload.origin.env]
            return f"{member.name.name} does not run {where}, with {fix_name(case)} in place.", upload.id
    return None


def _never_merged(case: Case, context: CaseContext) -> bool:
    if case.resolution is not Resolution.FIXED or case.verification is None or case.closed_at is None:
        return False
    seen = last_seen(case, context)
    return (
        case.verification.fix.landed_at is None and seen is not None and seen > case.closed_at + TIME_TO_MERGE
    )


def fix_name(case: Case) -> str:
    if case.fix_commit:
        return f"commit {case.fix_commit[:10]}"
    return f"pull request #{case.fix_pull_request}" if case.fix_pull_request else "the hardening"


def progress_note(case: Case, check: Check, fix: FixLocation, replays: ReplayProgress | None) -> str:
    note = _of_runs(case, check, fix)
    if replays and (replays.clean or replays.without_fix):
        note += f" {replays.clean:,} of {plural(replays.needed, 'clean replay')} of hunt {replays.hunt}"
        others = f"; {replays.without_fix:,} more ran on a dirty tree, or on code not known to hold the fix."
        note += others if replays.without_fix else "."
    if replays and replays.other_conditions:
        note += f" {_replays_not_counted(check, replays)}"
    return note


def _replays_not_counted(check: Check, replays: ReplayProgress) -> str:
    conditions = check.record.conditions.suite.run_conditions
    wanted = " and ".join(str(each) if each.hours else "run with `--verify --load`" for each in conditions)
    number = plural(replays.other_conditions, "replay")
    return f"{number} did not count: they must be {wanted or 'like its failures'}."


def _of_runs(case: Case, check: Check, fix: FixLocation) -> str:
    if fix.ambiguous:
        return f"More than one commit begins with {case.fix_commit}. Give more of the hash."
    if check.needed is None:
        return (
            "No failure is on record from before the fix, so no number of clean runs can prove it. "
            "Reproduce it with a hunt and replay that, or close the case by hand."
        )
    if fix.seen_at is None and case.fix_commit and len(case.fix_commit) < SHORT_HASH:
        return (
            f"No run has been seen with {fix_name(case)}. Give at least {SHORT_HASH} digits of its hash, or "
            "put # before the number of a pull request."
        )
    if fix.seen_at is None and not case.fix_commit:
        return (
            f"No run has been seen with {fix_name(case)} yet. If uploads do not name their pull request, "
            "give the hash that the fix has on the default branch."
        )
    if fix.seen_at is None:
        return (
            f"No run has been seen with {fix_name(case)} yet. If it was squashed or rebased, give the "
            "pull request's number, or the hash that it has on the default branch."
        )
    note = f"{check.clean:,} of {plural(check.needed, 'clean run')} {check.record.conditions}."
    if check.uncounted:
        reasons = (
            f"{check.uncounted[why]:,} {words}" for why, words in UNCOUNTED.items() if why in check.uncounted
        )
        note += f" Not counted: {', '.join(reasons)}."
    if fix.landed_at is None:
        note += " The fix has not been seen on the default branch."
    return note


def proof_by_runs(check: Check) -> str:
    baseline = check.record
    runs = f"{plural(check.clean, 'run')} with the fix {baseline.conditions}"
    if baseline.topic != FAILURES:
        return f"The finding stayed away for {runs}."
    unit = "streak" if baseline.in_streaks else "failure"
    before = f"{plural(baseline.failures, unit)} in {plural(baseline.runs, 'run')}"
    return f"Passed {runs}, after {before} without it."


def proof_by_replays(case: Case, replays: ReplayProgress) -> str:
    hunt = next(each for each in case.hunts if each.id == replays.hunt)
    return (
        f"Passed {plural(replays.clean, 'replay')} of hunt {hunt.id} with the fix, after "
        f"{plural(hunt.failures, 'failure')} in {plural(hunt.runs, 'run')} without it."
    )
