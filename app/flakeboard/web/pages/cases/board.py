from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field

from flakeboard.domain.cases.case import Stage
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.findings import Cause, ClueKind
from flakeboard.services.views.board import View, board_revision, report_board
from flakeboard.store.triage.case_lists import CaseFilter
from flakeboard.web.dependencies import NamedProject, UsesBackend
from flakeboard.web.pages._commands import upload_commands
from flakeboard.web.pages._inputs import PagedQuery, Words, owner_choices
from flakeboard.web.paths import PROJECT_PAGES
from flakeboard.web.rendering.labels import label
from flakeboard.web.rendering.templating import render

FIRST_CARDS = 20
MOST_CARDS = 2000
LIST_ROWS = 100
NOBODY = "-"

Length = Annotated[int, Field(ge=1, le=MOST_CARDS)]

router = APIRouter(prefix=PROJECT_PAGES)


class BoardQuery(PagedQuery):
    q: Words = ""
    view: View = View.ACTIVE
    layout: Literal["columns", "list"] = "columns"
    assignee: Words = ""
    owner: Words = ""
    kind: FindingKind | None = None
    clue: ClueKind | None = None
    cause: Cause | None = None
    # How many cards each column shows. In the address, so that a refresh or the way back keeps the place.
    detected: Length = FIRST_CARDS
    reproduced: Length = FIRST_CARDS
    root_caused: Length = FIRST_CARDS
    fixing: Length = FIRST_CARDS
    verifying: Length = FIRST_CARDS
    closed: Length = FIRST_CARDS

    def wanted(self) -> CaseFilter:
        return CaseFilter(
            kinds=(self.kind,) if self.kind else (),
            cause=self.cause,
            clue=self.clue,
            assignee=None if self.assignee == NOBODY else self.assignee or None,
            assigned=False if self.assignee == NOBODY else None,
            search=self.q,
            owner=self.owner,
        )


@router.get("/board")
def board_page(
    request: Request, backend: UsesBackend, project: NamedProject, query: Annotated[BoardQuery, Query()]
) -> Response:
    wanted = query.wanted()
    lengths = {stage: getattr(query, stage) for stage in Stage}
    first = query.offset(LIST_ROWS)
    part = range(first, first + LIST_ROWS) if query.layout == "list" else lengths
    report = report_board(backend, project, wanted, query.view, part)
    # A link may name somebody who has no case any more.
    people = dict.fromkeys(filter(None, (*report.assignees, wanted.assignee)))
    return render(
        request,
        "board/board.html",
        query=query,
        report=report,
        filtered=wanted != CaseFilter(),
        choices={
            "owner": owner_choices(report.owners, query.owner),
            "assignee": [("", "Any assignee"), (NOBODY, "Unassigned"), *((name, name) for name in people)],
            "kind": [("", "Any kind"), *((kind, label(kind)) for kind in FindingKind)],
            "clue": [("", "Any clue"), *((kind, label(kind)) for kind in ClueKind)],
            "cause": [("", "Any cause"), *((cause, label(cause)) for cause in Cause)],
        },
        most_cards=MOST_CARDS,
        list_rows=LIST_ROWS,
        export_query=_as_api_query(query.view.narrow(wanted)),
        commands=upload_commands(request, project.name),
    )


@router.get("/board/revision")
def revision_of_board(backend: UsesBackend, project: NamedProject) -> Response:
    return PlainTextResponse(board_revision(backend, project))


def _as_api_query(wanted: CaseFilter) -> str:
    names = ("cause", "clue", "assignee", "assigned", "waiting", "folded", "broken", "merged")
    pairs = [(name, getattr(wanted, name)) for name in names]
    pairs += [
        ("q", wanted.search or None),
        ("owner", wanted.owner or None),
        *(("kind", kind) for kind in wanted.kinds),
    ]
    return urlencode([(name, value) for name, value in pairs if value is not None])
