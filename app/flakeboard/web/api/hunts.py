from dataclasses import fields
from typing import Annotated, Any

from fastapi import APIRouter, Query

from flakeboard.domain.hunts.account import Account, Hunt
from flakeboard.domain.hunts.result import Tally
from flakeboard.domain.parameters import parse_origin
from flakeboard.domain.projects import Project
from flakeboard.services import hunts
from flakeboard.store.hunts import HuntFilter
from flakeboard.web.api._paging import Paged
from flakeboard.web.dependencies import Actor, AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.paths import PROJECT_API, test_page
from flakeboard.wire import hunts as wire
from flakeboard.wire.envelopes import Page

router = APIRouter(prefix=PROJECT_API + "/hunts", tags=["hunts"])


def _account_fields(account: Account) -> dict[str, Any]:
    return {field.name: getattr(account, field.name) for field in fields(Account)}


def _show(hunt: Hunt) -> wire.Hunt:
    replays = [
        wire.Replay(each.tally.failures, each.tally.runs, each.origin.commit, each.origin.dirty, each.at)
        for each in hunt.replays
    ]
    return wire.Hunt(
        **_account_fields(hunt.account),
        id=hunt.id,
        test_id=hunt.test,
        commit=hunt.origin.commit,
        dirty=hunt.origin.dirty,
        at=hunt.at,
        replays=replays,
    )


def _receipt(project: Project, filed: hunts.Filed) -> wire.HuntReceipt:
    case = filed.case
    if case is None:
        return wire.HuntReceipt(filed.hunt, None, None, test_page(project.name, filed.test))
    return wire.HuntReceipt(filed.hunt, case.id, case.stage, f"/projects/{project.name}/cases/{case.id}")


@router.post("", status_code=201)
@needs(Need.UPLOAD)
def add_hunt(
    backend: UsesBackend, project: AnalysedProject, actor: Actor, hunt: wire.NewHunt
) -> wire.HuntReceipt:
    """A hunt that made the test fail moves its case to `reproduced`. Its runs count towards no flake rate."""
    reported_as = None if hunt.name is None else (hunt.classname or "", hunt.name)
    account, origin = Account(**_account_fields(hunt)), parse_origin(hunt.origin)
    return _receipt(project, hunts.add_hunt(backend, project, account, reported_as, origin, actor))


@router.get("")
@needs(Need.UPLOAD)
def list_hunts(
    backend: UsesBackend,
    project: NamedProject,
    paged: Paged,
    test: Annotated[str | None, Query(description="The name that the test was hunted by.")] = None,
    reproduced: Annotated[bool | None, Query(description="Whether the hunt found a recipe.")] = None,
) -> Page[wire.Hunt]:
    """Newest first."""
    wanted = HuntFilter(hunted_as=test, reproduced=reproduced)
    return paged.page(hunts.list_hunts(backend, project, wanted, paged.limit, paged.offset), _show)


@router.get("/{hunt_id}")
def get_hunt(backend: UsesBackend, project: NamedProject, hunt_id: Id) -> wire.Hunt:
    return _show(hunts.get_hunt(backend, project, hunt_id))


@router.post("/{hunt_id}/replays", status_code=201)
@needs(Need.UPLOAD)
def add_replay(
    backend: UsesBackend, project: NamedProject, actor: Actor, hunt_id: Id, replay: wire.NewReplay
) -> wire.HuntReceipt:
    """On a commit that holds the case's fix, clean runs count as proof and a failure refutes it."""
    tally, origin = Tally(replay.failures, replay.runs), parse_origin(replay.origin)
    return _receipt(project, hunts.add_replay(backend, project, hunt_id, tally, origin, actor))
