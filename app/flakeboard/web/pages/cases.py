from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from flakeboard.domain.cases.case import Stage
from flakeboard.domain.cases.editing import furthest_stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.cases.verification.progress import UNCOUNTED
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.quarantine.lookup import case_panel
from flakeboard.services.views.cases import report_case
from flakeboard.web.dependencies import Actor, Id, NamedProject, UsesBackend
from flakeboard.web.pages._case_forms import Action, CaseForm
from flakeboard.web.pages._commands import hunt_command
from flakeboard.web.pages._queries import Number
from flakeboard.web.paths import PROJECT_PAGES, case_page
from flakeboard.web.templating import render, see_other

router = APIRouter(prefix=PROJECT_PAGES + "/cases")


@router.post("")
def open_case(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    actor: Actor,
    test: Annotated[Number, Form()],
    kind: Annotated[FindingKind | None, Form()] = None,
    resource: Annotated[str | None, Form()] = None,
) -> Response:
    case, _ = CaseEditor(backend, project, actor).open(test, kind, resource)
    return see_other(request, case_page(project.name, case.id))


@router.get("/{case_id}")
def one_case_page(request: Request, backend: UsesBackend, project: NamedProject, case_id: Id) -> Response:
    report = report_case(backend, project, case_id)
    case = report.case

    def form(action: Action, **typed: str) -> CaseForm:
        return CaseForm(backend, project, action, [case], typed | {"inline": "true"})

    stages = list(Stage)
    ahead = stages[case.stage.rank + 1] if case.stage.rank < Stage.VERIFYING.rank else None
    worth_hunting = case.kind.about_failures and not case.broken
    return render(
        request,
        "cases/case.html",
        report=report,
        quarantine=case_panel(backend, project, case),
        stages=stages,
        next_step=form(Action.MOVE, stage=ahead) if ahead else None,
        # A case that was dismissed did not pass through the stages that it has no evidence for.
        reached=furthest_stage(case, case.stage),
        unmerge=form(Action.UNMERGE),
        reopens_at=furthest_stage(case, Stage.FIXING),
        answer=form(Action.ANSWER),
        comment=form(Action.COMMENT),
        hunt_command=hunt_command(request, project.name, report.lead) if worth_hunting else None,
        uncounted=UNCOUNTED,
    )
