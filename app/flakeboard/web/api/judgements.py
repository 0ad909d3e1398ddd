from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query

from flakeboard.domain.quarantine.excusing import Group
from flakeboard.domain.records import Occurrence
from flakeboard.services.quarantine.gate import Judged, judge_upload
from flakeboard.services.views.failure_groups import messages_of
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, Id, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.paths import PROJECT_API, case_page, run_page, test_page
from flakeboard.wire.quarantines import JudgedFailure, Judgement
from flakeboard.wire.uploads import NewFinding

router = APIRouter(prefix=PROJECT_API, tags=["quarantine"])

MOST_OF_A_GROUP = 200


@router.post("/uploads/{upload_id}/judgement")
@needs(Need.UPLOAD)
def judge_failures(
    backend: UsesBackend,
    project: AnalysedProject,
    upload_id: Id,
    gate: Annotated[bool, Query(description="The answer decides a job, so quarantines record it.")] = False,
) -> Judgement:
    """Sort the upload's failures, and say of each whether a quarantine excuses it now. Safe to repeat."""
    found = judge_upload(backend, project, upload_id, gate=gate)
    groups: Counter[Group] = Counter()
    shown = []
    for each in found.failures:
        groups[each.group] += 1
        if groups[each.group] <= MOST_OF_A_GROUP:
            shown.append(each)
    occurrences = [Occurrence(upload_id, each.decision.signature.id, each.test.id) for each in shown]
    messages = messages_of(backend, occurrences)
    counts = Counter((each.failing.showing.red, each.decision.ground.excuses) for each in found.failures)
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


def _show(project: str, judged: Judged, message: str | None) -> JudgedFailure:
    test, showing = judged.test, judged.failing.showing
    decision, quarantine = judged.decision, judged.quarantine
    failures, runs = judged.failing.change.record_without(test.assessment) or (None, None)
    return JudgedFailure(
        test=test.id,
        classname=test.names.classname,
        name=test.names.name,
        node_id=test.names.node_id,
        variant=judged.failing.variant,
        group=judged.group,
        passed_on_retry=not showing.red,
        failed_attempts=len(showing.signatures),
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
        on_this_change=judged.failing.change.summary,
        owner=quarantine.owner if quarantine else None,
        expires_at=f"{quarantine.expires_at:%Y-%m-%dT%H:%M:%SZ}" if quarantine else None,
        case=test.case,
        page=test_page(project, test.id),
        case_page=case_page(project, test.case) if test.case else None,
    )
