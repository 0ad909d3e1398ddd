"""A case's page, and the routes of its forms. Each form has a page of its own, or a dialog with script."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Path, Request, Response
from fastapi.responses import JSONResponse

from flakeboard.domain.cases.case import Stage
from flakeboard.domain.cases.editing import furthest_stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.cases.verification.progress import UNCOUNTED
from flakeboard.domain.errors import ConflictError, InvalidError, NotFoundError
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.quarantine.lookup import case_panel
from flakeboard.services.views.cases import get_cases, report_case
from flakeboard.web.dependencies import Actor, Id, NamedProject, UsesBackend
from flakeboard.web.errors import status_of
from flakeboard.web.middleware.repeated_forms import mark_unsaved
from flakeboard.web.pages._commands import hunt_command
from flakeboard.web.pages._inputs import Number, Seen
from flakeboard.web.pages.cases._actions import ActionResult, perform
from flakeboard.web.pages.cases._forms import IN_BULK, CaseAction, CaseForm
from flakeboard.web.paths import PROJECT_PAGES, case_page, project_page
from flakeboard.web.rendering.templating import render, root_path, see_other

router = APIRouter(prefix=PROJECT_PAGES + "/cases")

CaseIds = Annotated[str, Path(pattern=r"^[0-9]{1,9}(,[0-9]{1,9}){0,1999}$")]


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

    def form(action: CaseAction, **typed: str) -> CaseForm:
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
        next_step=form(CaseAction.MOVE, stage=ahead) if ahead else None,
        # A case that was dismissed did not pass through the stages that it has no evidence for.
        reached=furthest_stage(case, case.stage),
        unmerge=form(CaseAction.UNMERGE),
        reopens_at=furthest_stage(case, Stage.FIXING),
        answer=form(CaseAction.ANSWER),
        comment=form(CaseAction.COMMENT),
        hunt_command=hunt_command(request, project.name, report.lead) if worth_hunting else None,
        uncounted=UNCOUNTED,
    )


async def _typed(request: Request) -> dict[str, str]:
    sent = await request.form(max_files=0) if request.method == "POST" else request.query_params
    return {name: ",".join(map(str, sent.getlist(name))).replace("\r\n", "\n") for name in sent}


def _form(
    backend: UsesBackend,
    project: NamedProject,
    case_ids: CaseIds,
    action: CaseAction,
    typed: Annotated[dict[str, str], Depends(_typed)],
    seen: Seen,
) -> CaseForm:
    cases = get_cases(backend, project, list(dict.fromkeys(map(int, case_ids.split(",")))))
    if len(cases) > 1 and action not in IN_BULK:
        raise InvalidError("This works on one case at a time. Select only one.")
    form = CaseForm(backend, project, action, cases, typed, seen)
    return (
        replace(form, action=CaseAction.CLOSE)
        if action is CaseAction.MOVE and form.stage is Stage.CLOSED
        else form
    )


Sent = Annotated[CaseForm, Depends(_form)]


@router.get("/{case_ids}/{action}")
def form_page(request: Request, form: Sent) -> Response:
    return render(request, "cases/form_page.html", form=form)


@router.post("/{case_ids}/{action}")
def send_form(request: Request, form: Sent, actor: Actor) -> Response:
    try:
        if _needs_its_form(form):
            mark_unsaved(request)
            return form_page(request, form)
        done = perform(CaseEditor(form.backend, form.project, actor), form)
    except (InvalidError, ConflictError, NotFoundError) as error:
        return render(request, "cases/form_page.html", status_of(error), form=form.refused(error))
    return _accepted(request, form, done)


def _needs_its_form(form: CaseForm) -> bool:
    """A drag, a key or a click on a stage moves a case at once, unless there is something to ask first."""
    if form.confirmation not in ("", form.typed.get("confirmed")):
        return True
    return "at_once" in form.typed and (form.action is CaseAction.CLOSE or bool(form.lacking(form.stage)))


def _accepted(request: Request, form: CaseForm, done: ActionResult) -> Response:
    page = case_page(form.project.name, done.case.id)
    if "application/json" not in request.headers.get("accept", ""):
        return see_other(request, page if form.single else project_page(form.project.name, "/board"))
    return JSONResponse(
        {
            "message": done.message,
            "case": done.case.id,
            "page": root_path(request) + page,
            "moved": done.case.stage is not form.case.stage,
        }
    )
