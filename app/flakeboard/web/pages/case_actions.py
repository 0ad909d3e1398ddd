"""Every change to cases is a form with a page of its own. With script, the form is shown in a dialog."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.responses import JSONResponse

from flakeboard.domain.cases.case import Stage
from flakeboard.domain.errors import ConflictError, InvalidError, NotFoundError
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.views.case_forms import get_cases
from flakeboard.web.dependencies import Actor, NamedProject, UsesBackend
from flakeboard.web.errors import status_of
from flakeboard.web.pages._case_actions import Done, perform
from flakeboard.web.pages._case_forms import IN_BULK, Action, CaseForm
from flakeboard.web.pages._seen import Seen
from flakeboard.web.paths import PROJECT_PAGES, case_page, project_page
from flakeboard.web.repeated_forms import mark_unsaved
from flakeboard.web.templating import render, root_path, see_other

CaseIds = Annotated[str, Path(pattern=r"^[0-9]{1,9}(,[0-9]{1,9}){0,1999}$")]

router = APIRouter(prefix=PROJECT_PAGES + "/cases/{case_ids}/{action}")


async def _typed(request: Request) -> dict[str, str]:
    sent = await request.form(max_files=0) if request.method == "POST" else request.query_params
    return {name: ",".join(map(str, sent.getlist(name))).replace("\r\n", "\n") for name in sent}


def _form(
    backend: UsesBackend,
    project: NamedProject,
    case_ids: CaseIds,
    action: Action,
    typed: Annotated[dict[str, str], Depends(_typed)],
    seen: Seen,
) -> CaseForm:
    cases = get_cases(backend, project, list(dict.fromkeys(map(int, case_ids.split(",")))))
    if len(cases) > 1 and action not in IN_BULK:
        raise InvalidError("This works on one case at a time. Select only one.")
    form = CaseForm(backend, project, action, cases, typed, seen)
    return (
        replace(form, action=Action.CLOSE) if action is Action.MOVE and form.stage is Stage.CLOSED else form
    )


Sent = Annotated[CaseForm, Depends(_form)]


@router.get("")
def form_page(request: Request, form: Sent) -> Response:
    return render(request, "cases/form_page.html", form=form)


@router.post("")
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
    return "at_once" in form.typed and (form.action is Action.CLOSE or bool(form.lacking(form.stage)))


def _accepted(request: Request, form: CaseForm, done: Done) -> Response:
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
