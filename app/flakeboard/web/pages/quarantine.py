from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, StringConstraints, ValidationError

from flakeboard.domain.cases.fields import FieldError
from flakeboard.domain.edits import Clash, ClashError, FormEdit, Values, same
from flakeboard.domain.errors import ConflictError, InvalidError
from flakeboard.domain.projects import Project
from flakeboard.domain.quarantine.record import USUAL_TERM, Quarantine
from flakeboard.domain.quarantine.terms import SignatureAdvice, Terms
from flakeboard.services.backend import Backend
from flakeboard.services.cases.lookup import get_case
from flakeboard.services.quarantine.edits import QuarantineEditor
from flakeboard.services.quarantine.lookup import (
    LATELY,
    QuarantinePanel,
    SignatureChoice,
    case_panel,
    list_quarantines,
    quarantine_panel,
    signature_choices,
)
from flakeboard.services.tests import get_test
from flakeboard.web.dependencies import Actor, AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.errors import status_of
from flakeboard.web.pages._inputs import Number, Seen
from flakeboard.web.paths import PROJECT_PAGES, project_page
from flakeboard.web.rendering.templating import render, see_other

router = APIRouter(prefix=PROJECT_PAGES)

ENDED_SHOWN = 30

Kind = Literal["tests", "cases"]


# A signature, and the tests in which to excuse it.
TickBox = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}:[0-9]{1,9}(,[0-9]{1,9})*$")]


class QuarantineForm(BaseModel):
    reason: str = ""
    owner: str = ""
    expires_at: str = ""
    any_failure: bool = False
    excuse: list[TickBox] = []

    @property
    def chosen(self) -> set[tuple[int, int]]:
        boxes = (box.split(":") for box in self.excuse)
        return {(int(test), int(signature)) for signature, tests in boxes for test in tests.split(",")}


class ShownValues(QuarantineForm):
    """What the form held when it was loaded. A field in which the tests differ is blank."""

    quarantines: list[Number] = []  # to change
    tests: list[Number] = []  # or else to set one for


class SignatureForm(BaseModel):
    signature: Number
    excuse: bool = False
    case: Number | None = None  # the page to go back to, if not the test's


@dataclass(frozen=True, slots=True)
class QuarantineSubject:
    """The test or the case that a form is about."""

    page: str
    form: str
    name: str
    choices: list[SignatureChoice]
    shown: ShownValues


@router.get("/quarantine")
def quarantine_page(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    ended: Annotated[int, Query(ge=1, le=2000)] = ENDED_SHOWN,
) -> Response:
    past = list_quarantines(backend, project, active=False, limit=ended + 1)
    return render(
        request,
        "quarantine/page.html",
        active=list_quarantines(backend, project, active=True),
        ended=past[:ended],
        more=min(4 * ended, 2000) if ended < min(len(past), 2000) else None,
        lately=LATELY.days,
    )


@router.get("/quarantine/tests/{test_id}")
def quarantine_test_form(
    request: Request, backend: UsesBackend, project: AnalysedProject, test_id: Id
) -> Response:
    return _form(request, _subject(backend, project, "tests", test_id))


@router.get("/quarantine/cases/{case_id}")
def quarantine_case_form(
    request: Request, backend: UsesBackend, project: AnalysedProject, case_id: Id, others: bool = False
) -> Response:
    """With `others`, the form is for those of its tests that are not in quarantine."""
    return _form(request, _subject(backend, project, "cases", case_id, others=others))


@router.post("/quarantine/tests/{test_id}")
def quarantine_test(
    request: Request,
    backend: UsesBackend,
    project: AnalysedProject,
    actor: Actor,
    test_id: Id,
    typed: Annotated[QuarantineForm, Form()],
    seen: Seen,
) -> Response:
    with backend.editing(project):
        return _save(request, QuarantineEditor(backend, project, actor), "tests", test_id, typed, seen)


@router.post("/quarantine/cases/{case_id}")
def quarantine_case(
    request: Request,
    backend: UsesBackend,
    project: AnalysedProject,
    actor: Actor,
    case_id: Id,
    typed: Annotated[QuarantineForm, Form()],
    seen: Seen,
) -> Response:
    with backend.editing(project):
        return _save(request, QuarantineEditor(backend, project, actor), "cases", case_id, typed, seen)


@router.post("/quarantine/tests/{test_id}/lift")
def lift_test(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    actor: Actor,
    test_id: Id,
    from_list: Annotated[bool, Form()] = False,
) -> Response:
    QuarantineEditor(backend, project, actor).lift(test_id)
    back = project_page(project.name, "/quarantine") if from_list else _page(project, "tests", test_id)
    return see_other(request, back)


@router.post("/quarantine/cases/{case_id}/lift")
def lift_case(
    request: Request, backend: UsesBackend, project: NamedProject, actor: Actor, case_id: Id
) -> Response:
    QuarantineEditor(backend, project, actor).lift_cases([case_id])
    return see_other(request, _page(project, "cases", case_id))


@router.post("/quarantine/tests/{test_id}/signatures")
def change_signatures(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    actor: Actor,
    test_id: Id,
    form: Annotated[SignatureForm, Form()],
) -> Response:
    editor = QuarantineEditor(backend, project, actor)
    (editor.add_signature if form.excuse else editor.remove_signature)(test_id, form.signature)
    back = _page(project, "cases", form.case) if form.case else _page(project, "tests", test_id)
    return see_other(request, f"{back}#quarantine")


def _page(project: Project, kind: Kind, its_id: int) -> str:
    return project_page(project.name, f"/{kind}/{its_id}")


def _subject(
    backend: Backend, project: Project, kind: Kind, its_id: int, *, others: bool = False
) -> QuarantineSubject:
    if kind == "cases":
        case = get_case(backend, project, its_id)
        name, assignee, panel = case.name, case.assignee, case_panel(backend, project, case)
    else:
        test = get_test(backend, project, its_id)
        name, panel = test.names.name, quarantine_panel(backend, project, [test.id])
        assignee = get_case(backend, project, test.case).assignee if test.case else None
    covered = dict.fromkeys(report.test.id for report in panel.active)
    uncovered = [test for test in panel.tests if test not in covered]
    if covered and not (others and uncovered):
        shown = _shown_to_change([report.quarantine for report in panel.active])
    else:
        shown = _shown_to_set(uncovered, panel, assignee, backend.now())
    choices = signature_choices(backend, project, shown.tests or list(covered))
    shown.excuse = [_tick_box(choice) for choice in choices if choice.advice is SignatureAdvice.EXCUSE]
    form = project_page(project.name, f"/quarantine/{kind}/{its_id}")
    return QuarantineSubject(_page(project, kind, its_id), form, name, choices, shown)


def _shown_to_set(
    tests: list[int], panel: QuarantinePanel, assignee: str | None, now: datetime
) -> ShownValues:
    like = next(iter(panel.active), panel.last)
    return ShownValues(
        reason=like.quarantine.reason if like else "",
        owner=like.quarantine.owner if like else assignee or "",
        expires_at=(now + USUAL_TERM).date().isoformat(),
        tests=tests,
    )


def _shown_to_change(active: list[Quarantine]) -> ShownValues:
    reasons, owners = {each.reason for each in active}, {each.owner for each in active}
    return ShownValues(
        reason=reasons.pop() if len(reasons) == 1 else "",
        owner=owners.pop() if len(owners) == 1 else "",
        expires_at=min(each.expires_at for each in active).date().isoformat(),
        any_failure=all(each.any_failure for each in active),
        quarantines=[each.id for each in active],
    )


def _tick_box(choice: SignatureChoice) -> str:
    return f"{choice.signature.id}:{','.join(map(str, choice.tests))}"


def _form(
    request: Request,
    subject: QuarantineSubject,
    typed: QuarantineForm | None = None,
    refusal: FieldError | ConflictError | None = None,
) -> Response:
    fields = refusal.fields if isinstance(refusal, FieldError) else ()
    errors = {name: str(refusal).replace(f"`{fields[0]}`", "This") for name in fields}
    return render(
        request,
        "quarantine/form.html",
        status_code=status_of(refusal) if refusal else 200,
        subject=subject,
        typed=typed or subject.shown,
        boxes={_tick_box(choice): choice for choice in subject.choices},
        errors=errors,
        conflict=refusal if isinstance(refusal, ConflictError) else None,
    )


def _save(
    request: Request, editor: QuarantineEditor, kind: Kind, its_id: int, typed: QuarantineForm, seen: Values
) -> Response:
    backend, project = editor.backend, editor.project
    now = _subject(backend, project, kind, its_id)
    try:
        shown = ShownValues.model_validate(seen) if seen else now.shown
    except ValidationError:
        raise InvalidError("This form cannot be read. Load the page again.") from None
    if not seen:
        typed.excuse = typed.excuse or shown.excuse
    edit = FormEdit(shown.model_dump(), typed.model_dump())
    # If the quarantine has ended, `amend` says so.
    current = (now.shown if now.shown.quarantines else shown).model_dump()
    try:
        if shown.quarantines:
            added, removed = typed.chosen - shown.chosen, shown.chosen - typed.chosen
            editor.amend(shown.quarantines, _terms(edit.changes(current)), added, removed)
        else:
            editor.begin(shown.tests, _terms(typed.model_dump()), typed.chosen)
    except FieldError as refusal:
        subject = _subject(backend, project, kind, its_id, others=bool(shown.tests))
        return _form(request, replace(subject, shown=shown), typed, refusal)
    except ClashError as clash:
        return _form(request, now, QuarantineForm(**edit.rebased(current).typed), clash)
    except ConflictError as conflict:
        now = _subject(backend, project, kind, its_id)
        kept = typed.model_copy(update=now.shown.model_dump(include={"excuse", "any_failure"}))
        if now.shown.quarantines:  # somebody has set one, so both people's terms are shown
            names = ("reason", "owner", "expires_at")
            both = (Clash(name, getattr(typed, name), getattr(now.shown, name)) for name in names)
            clashes = [each for each in both if not same(each.yours, each.theirs)]
            return _form(request, now, kept, ClashError(clashes, str(conflict)))
        return _form(request, now, kept, conflict)
    return see_other(request, f"{_page(project, kind, its_id)}#quarantine")


def _terms(given: Values) -> Terms:
    expiry = _expiry(given["expires_at"]) if "expires_at" in given else None
    return Terms(given.get("reason"), given.get("owner"), expiry, given.get("any_failure"))


def _expiry(typed: str) -> datetime:
    """The end of that day."""
    try:
        return datetime.combine(date.fromisoformat(typed), time(23, 59, 59), UTC)
    except ValueError:
        raise FieldError("This is not a date. Write one like 2027-01-15.", "expires_at") from None
