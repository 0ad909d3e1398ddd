from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import PlainTextResponse

from flakeboard.domain.cases.case import Case, Resolution, Stage
from flakeboard.domain.cases.editing import missing_evidence
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.cases.verification.proof import Verification
from flakeboard.domain.findings import Cause, ClueKind
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.services.cases import lookup
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.views.cases import case_as_markdown
from flakeboard.store.triage.case_lists import CaseFilter, CaseOrder
from flakeboard.web.api import _case_requests as body
from flakeboard.web.api._paging import Key, Paged
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import Actor, AnalysedProject, Id, UsesBackend
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire import cases as wire
from flakeboard.wire.envelopes import Page

router = APIRouter(prefix=PROJECT_API + "/cases", tags=["cases"])

_KEYS: dict[CaseOrder, Callable[[Case], Key]] = {
    CaseOrder.ID: lambda case: (case.id,),
    CaseOrder.NEWEST: lambda case: (-case.id,),
}


class MarkdownResponse(PlainTextResponse):
    media_type = "text/markdown"


async def _editor(backend: UsesBackend, project: AnalysedProject, actor: Actor) -> CaseEditor:
    return CaseEditor(backend, project, actor)


Editor = Annotated[CaseEditor, Depends(_editor)]


async def _filter(
    stage: Annotated[tuple[Stage, ...], Query()] = (),
    resolution: Annotated[tuple[Resolution, ...], Query()] = (),
    kind: Annotated[tuple[FindingKind, ...], Query()] = (),
    cause: Cause | None = None,
    clue: Annotated[ClueKind | None, Query(description="The kind of its best clue.")] = None,
    assignee: str | None = None,
    assigned: bool | None = None,
    waiting: Annotated[bool | None, Query(description="On a decision.")] = None,
    folded: bool | None = None,
    broken: bool | None = None,
    merged: Annotated[bool | None, Query(description="Into another case.")] = None,
    test: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
    q: Annotated[str, Query(description="Words from its tests, errors or discussion, or `#12`.")] = "",
    owner: Annotated[str, Query(description="As in CODEOWNERS, or `-` for those with none.")] = "",
) -> CaseFilter:
    return CaseFilter(
        stage,
        resolution,
        kind,
        cause,
        clue,
        assignee,
        assigned,
        waiting,
        folded,
        broken,
        merged,
        test,
        q,
        owner,
    )


Wanted = Annotated[CaseFilter, Depends(_filter)]


@router.get("")
def list_cases(
    backend: UsesBackend,
    project: AnalysedProject,
    paged: Paged,
    wanted: Wanted,
    sort: CaseOrder = CaseOrder.ID,
) -> Page[wire.Case]:
    """Repeat `stage`, `resolution` or `kind` to allow several."""
    return paged.page(partial(lookup.list_cases, backend, project, wanted, sort), show_case, _KEYS.get(sort))


@router.post("", status_code=201, responses={200: {"model": wire.Case, "description": "It has one already."}})
def open_case(editor: Editor, new: body.NewCase, response: Response) -> wire.Case:
    """Open a case for a test, or for one of its findings."""
    case, is_new = editor.open(new.test, new.kind, new.resource)
    response.status_code = 201 if is_new else 200
    return show_case(case)


@router.patch("")
def edit_cases(editor: Editor, edit: body.BulkEdit) -> Page[wire.Case]:
    """Make one edit to several cases. If any of them refuses it, none is changed."""
    return Page([show_case(case) for case in editor.edit_many(edit.versions_by_case(), edit.changes())], None)


@router.get("/{case_id}")
def get_case(backend: UsesBackend, project: AnalysedProject, case_id: Id) -> wire.Case:
    return show_case(lookup.get_case(backend, project, case_id))


@router.patch("/{case_id}")
def edit_case(editor: Editor, case_id: Id, edit: body.CaseEdit) -> wire.Case:
    """Set fields, and move the case to any stage for which it then has the evidence."""
    return show_case(editor.edit(case_id, edit.changes(), edit.version))


@router.get("/{case_id}/events")
def list_events(
    backend: UsesBackend, project: AnalysedProject, case_id: Id, paged: Paged
) -> Page[wire.CaseEvent]:
    """The timeline, oldest first."""
    _, timeline = lookup.case_with_timeline(backend, project, case_id)
    return paged.page_of(timeline, lambda event: shaped(wire.CaseEvent, event))


@router.get("/{case_id}/markdown", response_class=MarkdownResponse)
def export_case(backend: UsesBackend, project: AnalysedProject, case_id: Id) -> str:
    """The case, one of its failures and its timeline, to paste into an issue or a pull request."""
    return case_as_markdown(backend, project, case_id)


@router.post("/{case_id}/comments", status_code=201)
def add_comment(editor: Editor, case_id: Id, comment: body.Comment) -> wire.Case:
    """The text is Markdown."""
    return show_case(editor.comment(case_id, comment.text))


@router.post("/{case_id}/links", status_code=201)
def add_link(editor: Editor, case_id: Id, link: body.NewLink) -> wire.Case:
    return show_case(editor.link(case_id, link.url, link.label))


@router.delete("/{case_id}/links")
def remove_link(editor: Editor, case_id: Id, url: str) -> wire.Case:
    return show_case(editor.unlink(case_id, url))


@router.post("/{case_id}/decision", status_code=201)
def ask_for_decision(editor: Editor, case_id: Id, asked: body.Question) -> wire.Case:
    """The case keeps its stage, and waits."""
    return show_case(editor.ask(case_id, asked.question, asked.options, asked.owner, asked.version))


@router.post("/{case_id}/answer")
def answer_decision(editor: Editor, case_id: Id, given: body.Answer) -> wire.Case:
    """The answer need not be one of the options."""
    return show_case(editor.answer(case_id, given.answer, given.version))


@router.post("/{case_id}/refute")
def refute_hypothesis(editor: Editor, case_id: Id, refutation: body.Refutation) -> wire.Case:
    """Keep the current hypothesis as refuted, and move the case back to where it needs a new one."""
    return show_case(editor.refute(case_id, refutation.reason, refutation.version))


@router.post("/{case_id}/merge")
def merge_cases(editor: Editor, case_id: Id, merge: body.Merge) -> wire.Case:
    """Close `cases` as duplicates, and move their tests to this one."""
    return show_case(editor.merge(case_id, merge.versions_by_case(), merge.version))


@router.post("/{case_id}/unmerge")
def unmerge_case(editor: Editor, case_id: Id, undo: body.Unmerge) -> wire.Case:
    """Undo the merge of this duplicate. Both cases go back to how they were, but for work done since."""
    return show_case(editor.unmerge(case_id, undo.version))


@router.post("/{case_id}/split", status_code=201)
def split_case(editor: Editor, case_id: Id, split: body.Split) -> wire.Case:
    """Move `tests` to a new case, which is the answer."""
    return show_case(editor.split(case_id, split.tests, split.version))


def show_case(case: Case) -> wire.Case:
    tests = [shaped(wire.CaseTest, member.name, member.finding, id=member.test) for member in case.members]
    verification = case.verification and _show_verification(case.verification)
    recent_rate = case.summary.recent_rate and case.summary.recent_rate.value
    return shaped(
        wire.Case,
        case,
        case.summary,
        tests=tests,
        verification=verification,
        recent_rate=recent_rate,
        missing_evidence=missing_evidence(case, Stage.VERIFYING),
    )


def _show_verification(verification: Verification) -> wire.Verification:
    return shaped(
        wire.Verification,
        verification,
        fix_seen_at=verification.fix.seen_at,
        fix_landed_at=verification.fix.landed_at,
        checks=[shaped(wire.Check, check, check.record) for check in verification.checks],
    )
