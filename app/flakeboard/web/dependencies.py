"""What routes ask for by annotating a parameter."""

from asyncio import wrap_future
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Path, Request

from flakeboard.domain.access.callers import Caller
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.domain.projects import Project
from flakeboard.services.alerts.destinations import Destinations
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backend import Backend
from flakeboard.services.projects import get_project
from flakeboard.web.rendering.templating import caller_of


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


UsesBackend = Annotated[Backend, Depends(_backend)]


def _project(request: Request, backend: UsesBackend, project: str) -> Project:
    request.state.project = found = get_project(backend, project)
    return found


# For pages, which show the last analysis at once.
NamedProject = Annotated[Project, Depends(_project)]


async def analysed(backend: Backend, project: Project, upload: int | None = None) -> Project:
    """With `upload`, it waits only until the gate can judge that one."""
    if project.has_analysed(project.data_version, upload):
        return project
    if backend.when_analysed:  # holding no thread, so that any number can wait without stalling others
        return await wrap_future(backend.when_analysed(project, upload))
    return await to_thread.run_sync(catch_up, backend, project)


async def _analysed_project(backend: UsesBackend, project: NamedProject) -> Project:
    return await analysed(backend, project)


# For API reads, which reflect every acknowledged write.
AnalysedProject = Annotated[Project, Depends(_analysed_project)]


async def _caller(request: Request) -> Caller:
    return caller_of(request)


# Already authorised by `Guard`. A route asks for it only to filter its answer, or to record who acted.
Calling = Annotated[Caller, Depends(_caller)]


async def _actor(caller: Calling) -> str | None:
    return caller.actor


# Who is acting, for the timeline. None on an open server, which has one user and no names.
Actor = Annotated[str | None, Depends(_actor)]

Id = Annotated[int, Path(ge=1, le=MAX_NUMBER)]


async def _judged_project(backend: UsesBackend, project: NamedProject, upload_id: Id) -> Project:
    return await analysed(backend, project, upload_id)


# For the gate, which waits for no clue, divergence or rename.
JudgedProject = Annotated[Project, Depends(_judged_project)]


async def _destinations(backend: UsesBackend, project: NamedProject, actor: Actor) -> Destinations:
    return Destinations(backend, project, actor)


ManagedDestinations = Annotated[Destinations, Depends(_destinations)]
