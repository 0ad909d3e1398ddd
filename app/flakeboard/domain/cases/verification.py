"""Following a claimed fix until runs prove it or a relapse refutes it, and watching it afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from zlib import crc32

from flakeboard.domain.cases.absence import missing_again
from flakeboard.domain.cases.ancestry import Fix, Trace
from flakeboard.domain.cases.case import Case, EventKind, Resolution, Stage
from flakeboard.domain.cases.change import Act, Change, noted, open_at, revised, unclaimed
from flakeboard.domain.cases.checks import Checked, cached_with_fix, check_functions
from flakeboard.domain.cases.hunts import failed_replay, proven_by_replays, replay_progress
from flakeboard.domain.cases.members import FAILURES, FindingKind, Member
from flakeboard.domain.cases.notes import fix_name, progress_note, proof_by_replays, proof_by_runs
from flakeboard.domain.cases.proof import Check, Uncounted, Verification, Whereabouts
from flakeboard.domain.cases.sightings import Sighting
from flakeboard.domain.cases.stages import refuted
from flakeboard.domain.cases.summary import last_seen
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.reading import Outcome
from flakeboard.domain.runners import cache_advice
from flakeboard.domain.wording import WHERE

# A test that stopped running this long before the fix was not removed by it, and need not pass for it.
RETIRED_AFTER = timedelta(days=7)
# A fix may be proven on its branch. If it is still not merged after this long, it has fixed nothing.
TIME_TO_MERGE = timedelta(days=14)


@dataclass(frozen=True, slots=True)
class Followed:
    change: Change
    novel: Sequence[Sighting] = ()  # failures since the fix with a new signature


def follow(case: Case, survey: Survey) -> Followed:
    """Replays everything since the fix, so the outcome does not depend on how often this is called."""
    if case.claimed_at is None or _at_rest(case, survey):
        return Followed(Change(case))
    earlier = case.verification
    checksum = _checksum(case, survey)
    if earlier and earlier.checksum == checksum:
        return Followed(Change(case))
    act = Act(survey.now, automatic=True)
    fix = Fix(case.fix_commit, case.fix_pull_request, case.claimed_at)
    trace = survey.trace(fix, earlier.fix if earlier else Whereabouts())
    checked = check_functions(case, _active(case, trace, survey), trace, survey)
    novel = [sighting for each in checked for sighting in each.novel]
    verification = replace(_verification(case, checked, novel, trace, survey), checksum=checksum)
    change = _news(replace(case, verification=verification), verification, earlier, novel, act)

    relapses = (each.relapse for each in checked if each.relapse)
    relapse = min(relapses, key=lambda each: each.execution.upload.at, default=None)
    replay = failed_replay(case, trace.holds)
    if not case.verified and case.resolution is not Resolution.HARDENED and (proof := _proof(change.case)):
        change = change.then(_verified(change.case, proof, act))
    if relapse:
        change = change.then(
            _relapsed(change.case, _describe(case, relapse), act, relapse.execution.upload.id)
        )
    elif replay:
        why = f"A replay of hunt {replay.hunt} failed with the fix in place."
        change = change.then(_relapsed(change.case, why, act))
    elif absence := _absence(case, trace, survey):
        why, upload = absence
        change = change.then(_relapsed(change.case, why, act, upload))
    elif _never_merged(change.case, survey):
        why = f"It still fails, and {fix_name(case)} has not been seen on the default branch."
        change = change.then(
            revised(open_at(unclaimed(case), Stage.FIXING), act.event(EventKind.RETURNED, why))
        )
    return Followed(change, novel)


def _checksum(case: Case, survey: Survey) -> int:
    """Of all that could change the outcome. Once a fix is settled, only a failure can."""
    runs: object = survey.checksum
    if _settled(case) and all(member.finding.kind.about_failures for member in case.members):
        runs = [[(f.upload, f.standing) for f in survey.assessment(test).failures] for test in case.tests]
    return crc32(repr((runs, case.tests, len(case.hunts), len(case.replays), case.resolution)).encode())


def _settled(case: Case) -> bool:
    landed = case.verification is not None and case.verification.fix.landed_at is not None
    return landed and (case.verified or case.resolution is Resolution.HARDENED)


def _at_rest(case: Case, survey: Survey) -> bool:
    """Whether a closed case has nothing to learn from this pass. Most have not."""
    if (
        case.verification is None
        or case.closed_at is None
        or any(r.at >= case.closed_at for r in case.replays)
        or any(member.finding.kind is FindingKind.MISSING for member in case.members)
    ):
        return False
    fix, seen = case.verification.fix, last_seen(case, survey)
    if resource := case.lead.finding.resource:
        seen = max(filter(None, (seen, survey.last_touched(resource))), default=None)
    quiet = seen is None or (fix.seen_at is not None and seen < fix.seen_at)
    return quiet and (_settled(case) or case.closed_at < survey.start)


def _active(case: Case, trace: Trace, survey: Survey) -> Sequence[Member]:
    cutoff = (trace.whereabouts.seen_at or survey.end) - RETIRED_AFTER

    def retired(member: Member) -> bool:
        executions = survey.executions(member.test)
        stopped = survey.assessment(member.test).stopped_running
        if any(upload.at >= cutoff for upload in survey.cached_in(member.test)):
            return False
        return not executions or (stopped and executions[-1].upload.at < cutoff)

    return [member for member in case.members if not retired(member)] or case.members


def _verification(
    case: Case, checked: Sequence[Checked], novel: Sequence[Sighting], trace: Trace, survey: Survey
) -> Verification:
    signatures = {signature for each in novel for signature in each.signatures}
    if case.verification:
        signatures.update(case.verification.new_signatures)
    new_signatures = tuple(sorted(signatures))
    if case.verified and case.verification:
        return replace(case.verification, fix=trace.whereabouts, new_signatures=new_signatures)
    progress = replay_progress(case, [each.check.record for each in checked], trace.holds)
    replayed, replays = proven_by_replays(case, progress), next(iter(progress), None)
    checks = sorted((_with_replays(each.check, replayed) for each in checked), key=_runs_to_go, reverse=True)
    note = progress_note(case, checks[0], trace.whereabouts, replays)
    if advice := _cache_advice(checks[0], trace, survey):
        note += f" It is waiting for real runs. {advice}"
    if case.resolution is Resolution.HARDENED:
        note = "The case reopens if the same failure comes back."
    return Verification(tuple(checks), trace.whereabouts, note, replays, new_signatures, cache_advice=advice)


def _cache_advice(check: Check, trace: Trace, survey: Survey) -> str:
    if Uncounted.CACHED not in check.uncounted:
        return ""
    return cache_advice(cached_with_fix(check.slowest_test, trace, survey)[-1].producers)


def _with_replays(check: Check, replayed: set[int]) -> Check:
    """Replays speak for the function that was hunted, and not for others in its case."""
    if check.record.topic != FAILURES or replayed.isdisjoint(check.record.tests):
        return check
    return replace(check, replayed=True, wait_seconds=0.0)


def _runs_to_go(check: Check) -> tuple[int, int]:
    return (-1, 0) if check.needed is None or check.replayed else (check.needed - check.clean, check.needed)


def _news(
    case: Case, now: Verification, earlier: Verification | None, novel: Sequence[Sighting], act: Act
) -> Change:
    events = []
    if (
        now.fix.seen_at
        and not (earlier and earlier.fix.seen_at)
        and case.resolution is not Resolution.HARDENED
    ):
        events.append(act.event(EventKind.FIX_SEEN, f"A run held {fix_name(case)} for the first time."))
    known = set(earlier.new_signatures if earlier else ())
    if news := next((each for each in novel if not known.issuperset(each.signatures)), None):
        text = "Failed with a new signature. That is another finding, and says nothing of this fix."
        events.append(replace(act.event(EventKind.NEW_SIGNATURE, text), upload=news.execution.upload.id))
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


def _verified(case: Case, proof: str, act: Act) -> Change:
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
        closed_at=case.closed_at or act.at,
    )
    return revised(closed, act.event(EventKind.VERIFIED, f"Fix verified. {proof}"))


def _relapsed(case: Case, why: str, act: Act, upload: int | None = None) -> Change:
    event = act.event(EventKind.RELAPSED, f"Reopened, and the hypothesis is refuted. {why}")
    return revised(refuted(case, why, act.at, upload), replace(event, upload=upload))


def _describe(case: Case, relapse: Sighting) -> str:
    execution, origin = relapse.execution, relapse.execution.upload.origin
    name = next(member.name.name for member in case.members if member.test == relapse.test)
    if execution.first is not Outcome.FAILED:
        what = "showed the finding again"
    else:
        what = "passed only on retry" if execution.last is Outcome.PASSED else "failed in the same way"
    commit = f" at {origin.commit[:10]}" if origin.commit else ""
    return f"{name} {what} {WHERE[origin.env]}{commit}, with {fix_name(case)} in place."


def _absence(case: Case, trace: Trace, survey: Survey) -> tuple[str, int] | None:
    """What to say of a test that is missing again, and the upload that shows it."""
    for member in case.members:
        if member.finding.kind is FindingKind.MISSING and (upload := missing_again(member, trace, survey)):
            where = WHERE[upload.origin.env]
            return f"{member.name.name} does not run {where}, with {fix_name(case)} in place.", upload.id
    return None


def _never_merged(case: Case, survey: Survey) -> bool:
    if case.resolution is not Resolution.FIXED or case.verification is None or case.closed_at is None:
        return False
    seen = last_seen(case, survey)
    return (
        case.verification.fix.landed_at is None and seen is not None and seen > case.closed_at + TIME_TO_MERGE
    )
