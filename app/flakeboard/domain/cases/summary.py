"""What a card shows, and when it is hidden from the board's first column."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from flakeboard.domain.analysis.thresholds import OCCASIONS, TWICE
from flakeboard.domain.analysis.verdicts.reasons import NO_RECORDED_FIX
from flakeboard.domain.cases.case import Authorship, Case, CaseSummary, Change, EventKind, Fold, Stage, noted
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.members import FindingKind, Member, findings_of, source_of
from flakeboard.domain.findings import Assessment, Divergence, Impact, Share, Standing, Verdict
from flakeboard.domain.origin import Env

QUIET_AFTER = timedelta(days=30)
# A flake that has failed in one run only mostly never fails again. It is shown even so if its rate is surely
# above one run in fifty, or if it has cost an hour.
LOW_RATE = 0.02
LOW_COST = timedelta(hours=1)
# One that has failed in two runs is shown for this long, and stays once there is a third.
FRESH = timedelta(days=7)
# A test that checks nothing or writes live state turns no run red, so it is ranked as if it did once.
GREEN_BUT_WRONG_SCORE = 1.0


def summarised(case: Case, context: CaseContext) -> Case:
    """The case with its card up to date, and its worst test first."""
    if _stays_quiet(case, context):
        return case
    current = case.members if case.touched_at else [_as_now_found(member, context) for member in case.members]
    members = sorted(current, key=lambda member: (-_impact(member, context).score, member.test))
    lead = context.assessment(members[0].test)
    clue = lead.clues[0] if lead.clues and members[0].finding.kind.about_failures else None
    failing = failing_tests(members)
    impacts = [context.assessment(test).impact for test in failing]
    is_flake = members[0].finding.kind is FindingKind.FLAKY
    said = headline(members[0], lead) or case.summary.headline
    summary = CaseSummary(
        headline=said.removesuffix(NO_RECORDED_FIX) if case.claimed_at else said,
        verdict=lead.verdict,
        share=share_of(members[0], lead),
        impact=Impact(
            red_runs=len({run for test in failing for run in context.assessment(test).counted.red}),
            retries=sum(impact.retries for impact in impacts),
            seconds_lost=round(sum(impact.seconds_lost for impact in impacts), 3),
            score=sum(_impact(member, context).score for member in members),
        ),
        recent_ci=lead.recent_ci,
        recent_local=lead.recent_local,
        clue=clue.summary if clue else None,
        clue_kind=clue.kind if clue else None,
        suggested_cause=clue.cause if clue else None,
        last_seen_at=last_seen(case, context) or case.summary.last_seen_at,
        stopped_running=all(context.assessment(member.test).stopped_running for member in members),
        stopped_flaking=is_flake
        and all(context.assessment(member.test).stopped_flaking for member in members),
        recent_rate=lead.recent_rate if is_flake else None,
        worst_variant=lead.worst_variant if is_flake else None,
    )
    case = replace(case, members=tuple(members), summary=summary)
    folded = fold_of(case, context)
    return case if folded is case.folded else replace(case, folded=folded)


def _stays_quiet(case: Case, context: CaseContext) -> bool:
    """Whether the card cannot have changed. Skipping these matters once there are thousands."""
    summary = case.summary
    return (
        case.folded is Fold.QUIET
        and not any(member.test in context.analysis.assessments for member in case.members)
        and summary == CaseSummary(summary.headline, Verdict.STABLE, last_seen_at=summary.last_seen_at)
        and fold_of(case, context) is Fold.QUIET
    )


def failing_tests(members: Iterable[Member]) -> list[int]:
    """Those whose costs are the case's."""
    return sorted({member.test for member in members if member.finding.kind.about_failures})


def without_run(case: Case, run: int, still_failed: bool, by: Authorship) -> Change:
    """A run in which the case failed was deleted. With its last failure goes the record of its failures."""
    after = replace(case, summary=replace(case.summary, outdated=True))
    if not still_failed:
        verification = case.verification if case.verified else None
        after = replace(after, summary=CaseSummary(outdated=True), records=(), verification=verification)
    return noted(after, by.event(EventKind.RUN_DELETED, f"Run {run}, in which it failed, was deleted."))


def fold_of(case: Case, context: CaseContext) -> Fold | None:
    if case.stage is not Stage.DETECTED or case.assignee or case.waiting_on:
        return None
    summary = case.summary
    active_at = max(filter(None, (summary.last_seen_at, case.touched_at)), default=case.opened_at)
    if context.end - active_at >= QUIET_AFTER:
        return Fold.QUIET
    if case.touched_at:
        return None
    if not _is_still_found(case, context):
        return Fold.STOPPED_FLAKING if summary.stopped_flaking else Fold.NO_LONGER_FOUND
    return None if _has_earned_attention(case, context) else Fold.LOW_IMPACT


def _has_earned_attention(case: Case, context: CaseContext) -> bool:
    if any(member.finding.kind is not FindingKind.FLAKY for member in case.members):
        return True
    share, cost = case.summary.share, timedelta(seconds=case.summary.impact.seconds_lost)
    if (share and share.low >= LOW_RATE) or cost >= LOW_COST:
        return True
    failures = (failure for test in case.tests for failure in context.assessment(test).failures)
    counted = [context.uploads[each.upload] for each in failures if each.standing is Standing.COUNTED]
    is_fresh = any(context.end - upload.at < FRESH for upload in counted)
    return len({upload.run for upload in counted}) >= (TWICE if is_fresh else OCCASIONS)


def headline(member: Member, assessment: Assessment) -> str:
    source = source_of(member.finding, assessment)
    if source:
        return source.summary
    return assessment.reason if member.finding.kind.about_failures else ""


def last_seen(case: Case, context: CaseContext) -> datetime | None:
    """The latest run in the window that showed any of its findings."""
    uploads: list[int] = []
    for member in case.members:
        assessment = context.assessment(member.test)
        if member.finding.kind.about_failures:
            failures = (
                each for each in reversed(assessment.failures) if each.standing is not Standing.OUTAGE
            )
            counted = member.finding.kind is FindingKind.FLAKY and case.claimed_at is None
            latest = next((f for f in failures if not counted or f.standing is Standing.COUNTED), None)
            uploads += [latest.upload] if latest else []
        elif source := source_of(member.finding, assessment):
            uploads += source.uploads
    return max((context.uploads[each].at for each in uploads if each in context.uploads), default=None)


def _is_still_found(case: Case, context: CaseContext) -> bool:
    """False once, say, the runs that opened it are deleted or marked as an outage."""
    return any(
        finding.topic == member.finding.topic
        for member in case.members
        for finding in findings_of(context.assessment(member.test))
    )


def _as_now_found(member: Member, context: CaseContext) -> Member:
    """Updates the kind: a difference between CI and local may turn out to be a flake, or the reverse."""
    if member.finding.kind not in (FindingKind.FLAKY, FindingKind.FAILS):
        return member
    found = (
        each
        for each in findings_of(context.assessment(member.test))
        if each.kind in (FindingKind.FLAKY, FindingKind.FAILS)
    )
    return replace(member, finding=next(found, member.finding))


def _impact(member: Member, context: CaseContext) -> Impact:
    assessment = context.assessment(member.test)
    if member.finding.kind.about_failures:
        return assessment.impact
    return Impact(score=GREEN_BUT_WRONG_SCORE if source_of(member.finding, assessment) else 0.0)


def share_of(member: Member, assessment: Assessment) -> Share | None:
    source = source_of(member.finding, assessment)
    if isinstance(source, Divergence):
        return source.ci if source.side is Env.CI else source.local
    rate = assessment.flake_rate
    if rate is None or not member.finding.kind.about_failures:
        return None
    return Share(rate.failures, rate.runs, rate.low, rate.high)
