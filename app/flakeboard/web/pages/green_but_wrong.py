from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.hazards.resources import DEFAULT_ALLOWED, matches
from flakeboard.domain.hazards.search import where_seen
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.domain.projects import Project
from flakeboard.services import allowed_resources
from flakeboard.services.backend import Backend
from flakeboard.services.views.behaviour import behaviour_of
from flakeboard.services.views.green_but_wrong import green_but_wrong
from flakeboard.web.dependencies import Actor, Id, NamedProject, UsesBackend
from flakeboard.web.pages._commands import upload_commands
from flakeboard.web.paths import PROJECT_PAGES, project_page
from flakeboard.web.rendering.templating import render, see_other

router = APIRouter(prefix=PROJECT_PAGES)

RESOURCES_PER_PAGE = 25
HOLLOW_TESTS_EXPLAINED = 5  # each costs a search of its runs; the rest explain themselves on their own pages


def _page(
    request: Request, backend: Backend, project: Project, page: int = 1, refused: dict[str, str] | None = None
) -> Response:
    found = green_but_wrong(backend, project)
    explained = found.hollow[:HOLLOW_TESTS_EXPLAINED]
    allowed = allowed_resources.list_allowed(backend, project)
    # What was just allowed goes at once, though the analysis has yet to catch up.
    patterns = [entry.pattern for entry in allowed]
    return render(
        request,
        "green_but_wrong/page.html",
        status_code=422 if refused else 200,
        found=found,
        behaviours={test.id: behaviour_of(backend, project, test.id) for test, _ in explained},
        resources=[each for each in found.resources if not matches(each.resource, patterns)],
        where_seen=where_seen,
        page=page,
        size=RESOURCES_PER_PAGE,
        allowed=allowed,
        defaults=DEFAULT_ALLOWED,
        refused=refused or {},
        commands=upload_commands(request, project.name),
    )


def _back(request: Request, project: Project) -> Response:
    return see_other(request, project_page(project.name, "/green-but-wrong"))


@router.get("/green-but-wrong")
def show_green_but_wrong(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    page: Annotated[int, Query(ge=1, le=MAX_NUMBER)] = 1,
) -> Response:
    return _page(request, backend, project, page)


@router.post("/green-but-wrong")
def allow(
    request: Request,
    backend: UsesBackend,
    project: NamedProject,
    actor: Actor,
    pattern: Annotated[str, Form()] = "",
    reason: Annotated[str, Form()] = "",
) -> Response:
    try:
        allowed_resources.allow(backend, project, pattern, reason, actor)
    except InvalidError as error:
        return _page(
            request, backend, project, refused={"pattern": pattern, "reason": reason, "error": str(error)}
        )
    return _back(request, project)


@router.post("/green-but-wrong/allowed/{allowed_id}/remove")
def disallow(request: Request, backend: UsesBackend, project: NamedProject, allowed_id: Id) -> Response:
    with suppress(NotFoundError):  # somebody else was quicker, and the page will show as much
        allowed_resources.disallow(backend, project, allowed_id)
    return _back(request, project)


@router.get("/tests/{test_id}/behaviour")
def show_behaviour(request: Request, backend: UsesBackend, project: NamedProject, test_id: Id) -> Response:
    """A fragment of the test's page."""
    return render(
        request, "green_but_wrong/behaviour.html", behaviour=behaviour_of(backend, project, test_id)
    )
