"""A verified fix ends a finding at once, and not when its last failure has left the window.

Cases are always followed on the assessments as the analysis made them, so this hides no relapse.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from flakeboard.domain.analysis.result import Execution
from flakeboard.domain.analysis.verdicts.rates import flake_rate
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.members import FAILURES, Member
from flakeboard.domain.cases.verification.ancestry import Fix
from flakeboard.domain.cases.verification.progress import fix_name
from flakeboard.domain.cases.verification.proof import Check, Verification
from flakeboard.domain.findings import Assessment, DivergenceKind, Standing, Verdict
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.wording import plural, times


@dataclass(frozen=True, slots=True)
class _VerifiedFix:
    """A fix that is proven for one test's finding, and has reached the default branch."""

    case: Case
    fix: Fix
    verification: Verification
    check: Check
    landed_at: datetime


def recovered(cases: Iterable[Case], context: CaseContext) -> dict[int, Assessment]:
    """New assessments, by test, in place of those that rest on code from before a verified fix."""
    fixes: dict[tuple[int, str], list[_VerifiedFix | None]] = defaultdict(list)
    for case in cases:
        for member in case.members if case.duplicate_of is None else ():
            fixes[member.key].append(_verified_fix(case, member))

    found: dict[int, Assessment] = {}
    for (test, topic), each in fixes.items():
        assessment = found.get(test) or context.analysis.assessments.get(test)
        if assessment is None or not all(each):
            continue
        if topic == FAILURES:
            latest = max(filter(None, each), key=lambda verified: verified.landed_at)
            found[test] = _without_failures(test, assessment, latest, context)
        else:
            found[test] = _without_divergence(assessment, topic)
    return found


def _verified_fix(case: Case, member: Member) -> _VerifiedFix | None:
    verification = case.verification
    if not (case.verified and case.claimed_at and verification and verification.fix.landed_at):
        return None
    fix = Fix(case.fix_commit, case.fix_pull_request, case.claimed_at)
    for check in verification.checks:
        # A test that joined the case after it closed had no part in the proof.
        if check.record.topic == member.finding.topic and member.test in check.record.tests:
            return _VerifiedFix(case, fix, verification, check, verification.fix.landed_at)
    return None


def _without_divergence(assessment: Assessment, kind: str) -> Assessment:
    return replace(assessment, divergences=tuple(d for d in assessment.divergences if d.kind != kind))


def _without_failures(
    test: int, assessment: Assessment, verified: _VerifiedFix, context: CaseContext
) -> Assessment:
    if assessment.verdict not in (Verdict.FLAKY, Verdict.SUSPECT, Verdict.STABLE):
        return assessment
    mended = _without_divergence(assessment, DivergenceKind.FAILS)
    if assessment.verdict is Verdict.STABLE and mended == assessment and not assessment.stopped_flaking:
        return assessment

    holding = context.trace(verified.fix, verified.verification.fix).uploads
    executed = [each for each in context.executions(test) if each.first is not Outcome.SKIPPED]
    with_fix = [each for each in executed if each.upload.id in holding]
    counted = [each for each in with_fix if each.standing in (Standing.COUNTED, Standing.ALWAYS_FAILS_HERE)]
    if any(map(_failed, counted)):
        return assessment  # in a new way, or the case would have reopened
    elsewhere = [each for each in executed if each.upload.id not in holding]
    return replace(
        mended,
        verdict=Verdict.STABLE,
        reason=_reason(verified, len(counted), elsewhere),
        flake_rate=flake_rate(0, len(counted), len(executed) - len(counted)),
        clues=(),
        recent_rate=None,
        variants=(),
        worst_variant=None,
        onset=None,
        stopped_flaking=False,
    )


def _failed(execution: Execution) -> bool:
    return Outcome.FAILED in (execution.first, execution.last)


def _reason(verified: _VerifiedFix, passes: int, without_fix: Sequence[Execution]) -> str:
    check, replays = verified.check, verified.verification.replays
    if check.needed is not None and check.clean >= check.needed:
        proof = f" after {plural(check.clean, 'clean run')}"
    elif replays and check.replayed:
        proof = f" after {plural(replays.clean, 'clean replay')}"
    else:
        proof = ""
    reason = f"Recovered since {fix_name(verified.case)}, which case {verified.case.id} verified{proof}."
    if passes:
        reason += f" Passed {times(passes)} with the fix."
    if late := sum(_failed(each) and each.upload.at > verified.landed_at for each in without_fix):
        reason += f" Failed {times(late)} since on code that is not known to hold it."
    return reason
