"""Gives judgements their public shape: an upload's, and a pull request's, which is made of its uploads'."""

from collections import Counter

from flakeboard.domain.projects import Project
from flakeboard.domain.pull_requests import head_of
from flakeboard.domain.quarantine.excusing import Group, is_made_flaky
from flakeboard.domain.records import Occurrence
from flakeboard.domain.wording import plural
from flakeboard.services.backend import Backend
from flakeboard.services.pull_requests import JudgedPush
from flakeboard.services.quarantine import gate
from flakeboard.services.quarantine.gate import JudgedTest
from flakeboard.services.views.failure_groups import messages_of
from flakeboard.web.api._shapes import shaped
from flakeboard.web.paths import case_page, pull_request_page, run_page, test_page
from flakeboard.wire import summaries
from flakeboard.wire.pull_requests import PullRequest, entry_of, explain
from flakeboard.wire.quarantines import JudgedFailure, Judgement
from flakeboard.wire.uploads import NewFinding

MOST_OF_A_GROUP = 200


def show_pull_request(backend: Backend, project: Project, number: int, push: JudgedPush) -> PullRequest:
    judgements = [show_judgement(backend, project, *each) for each in push.judgements.items()]
    failures = summaries.gravest(judgements)
    sections = summaries.sections(judgements, str, gate=False, overruled=False)
    repeated = [entry_of(flake, run_page(project.name, run)) for run, flake in push.new_flakes]
    sections = summaries.with_repeats(sections, repeated)
    cause, answer = explain(failures, sections)
    origin = push.uploads[-1].upload.origin
    notes = []
    if cached := sum(each.contents.cached_failures for each in push.uploads):
        notes.append(f"A cache restored {plural(cached, 'failure')}, which cannot be judged.")
    if any(each.tests_never_reached for each in judgements):
        notes.append("A job stopped before it had run all of its usual tests.")
    if push.awaited_jobs:
        notes.append(f"Failed on the push before, and not reported since: {'; '.join(push.awaited_jobs)}.")
    if notes and cause != "this_change":
        cause, answer = "unknown", f"{answer.removesuffix('.')} so far." if cause != "unknown" else answer
    return PullRequest(
        number=number,
        commit=head_of(origin),
        branch=origin.branch,
        uploads=[each.upload.id for each in push.uploads],
        cause=cause,
        headline=summaries.headline(sections) or ("no failure so far" if notes else "no failure"),
        answer=answer,
        notes=notes,
        sections=sections,
        failures=failures,
        needs_comment=bool(repeated)
        or any(each.failed for each in judgements)
        or any(each.made_flaky for each in failures),
        page=pull_request_page(project.name, number),
    )


def show_judgement(
    backend: Backend, project: Project, upload_id: int, found: gate.UploadJudgement
) -> Judgement:
    groups: Counter[Group] = Counter()
    shown = []
    for each in found.failures:
        groups[each.group] += 1
        if groups[each.group] <= MOST_OF_A_GROUP:
            shown.append(each)
    occurrences = [Occurrence(upload_id, each.decision.signature.id, each.test.id) for each in shown]
    messages = messages_of(backend, occurrences)
    counts = Counter((each.failing.outcome.red, each.decision.ground.excuses) for each in found.failures)
    return Judgement(
        upload=upload_id,
        page=run_page(project.name, found.run),
        failed=counts[True, True] + counts[True, False] + found.cached_failures,
        excused=counts[True, True],
        retried=counts[False, True] + counts[False, False],
        retried_excused=counts[False, True],
        groups={group.value: groups[group] for group in Group},
        outage=found.outage,
        tests_never_reached=found.tests_never_reached,
        failures=[
            _show(project.name, each, messages.get(its)) for each, its in zip(shown, occurrences, strict=True)
        ],
        introduced=[
            shaped(NewFinding, finding, test.names, page=test_page(project.name, test.id))
            for test, finding in found.introduced
        ],
    )


def _show(project: str, judged: JudgedTest, message: str | None) -> JudgedFailure:
    test, outcome, change = judged.test, judged.failing.outcome, judged.failing.change
    decision, quarantine = judged.decision, judged.quarantine
    failures, runs = change.record_without(test.assessment) or (None, None)
    return JudgedFailure(
        test=test.id,
        classname=test.names.classname,
        name=test.names.name,
        node_id=test.names.node_id,
        variant=judged.failing.variant,
        group=judged.group,
        passed_on_retry=not outcome.red,
        failed_attempts=len(outcome.signatures),
        signature=decision.signature.id,
        signature_text=decision.signature.text,
        message=message or decision.signature.text,
        excused=decision.ground.excuses,
        ground=decision.ground,
        why=decision.why,
        verdict=test.assessment.verdict,
        flake_rate=failures / runs if failures is not None and runs else None,
        flake_failures=failures,
        flake_runs=runs,
        on_default_branch=change.describe_default_branch(test.assessment, judged.failing.breakage),
        on_this_change=change.summary,
        made_flaky=is_made_flaky(judged.failing, judged.group),
        passed_on_rerun=change.passed_on_rerun,
        owner=quarantine.owner if quarantine else None,
        expires_at=f"{quarantine.expires_at:%Y-%m-%dT%H:%M:%SZ}" if quarantine else None,
        case=test.case,
        page=test_page(project, test.id),
        case_page=case_page(project, test.case) if test.case else None,
    )
