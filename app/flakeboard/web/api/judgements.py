from typing import Annotated

from fastapi import APIRouter, Query

from flakeboard.services.quarantine.gate import judge_upload
from flakeboard.web.dependencies import AnalysedProject, Id, UsesBackend
from flakeboard.web.judgements import show_judgement
from flakeboard.web.needs import Need, needs
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire.quarantines import Judgement

router = APIRouter(prefix=PROJECT_API, tags=["quarantine"])


@router.post("/uploads/{upload_id}/judgement")
@needs(Need.UPLOAD)
def judge_failures(
    backend: UsesBackend,
    project: AnalysedProject,
    upload_id: Id,
    gate: Annotated[bool, Query(description="The answer decides a job, so quarantines record it.")] = False,
) -> Judgement:
    """Sort the upload's failures, and say of each whether a quarantine excuses it now. Safe to repeat."""
    return show_judgement(backend, project, upload_id, judge_upload(backend, project, upload_id, gate=gate))
