from fastapi import APIRouter

from flakeboard.domain.findings import Verdict
from flakeboard.services.imports import run_keys
from flakeboard.services.views.overview import report_project
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.paths import PROJECT_API, case_page, test_page
from flakeboard.wire.imports import CostliestFlakes, CostlyFlake, RunKeys

router = APIRouter(prefix=PROJECT_API, tags=["uploads"])


@router.get("/run-keys")
@needs(Need.UPLOAD)
def list_run_keys(backend: UsesBackend, project: str) -> RunKeys:
    """The CI runs that are stored, for an import to carry on from. Empty before the first upload."""
    return RunKeys(run_keys(backend, project))


@router.get("/findings/costliest")
@needs(Need.UPLOAD)
def list_costliest_flakes(backend: UsesBackend, project: AnalysedProject) -> CostliestFlakes:
    """Those that the overview shows."""
    report = report_project(backend, project)
    items = [
        shaped(
            CostlyFlake,
            test.names,
            test.assessment,
            test.assessment.impact,
            test=test.id,
            page=case_page(project.name, test.case) if test.case else test_page(project.name, test.id),
        )
        for test in report.costliest
    ]
    return CostliestFlakes(items, report.verdicts.get(Verdict.FLAKY, 0))
