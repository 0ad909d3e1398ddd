from dataclasses import asdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from flakeboard.domain.access.callers import Need
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.report import Hunt, HuntReport
from flakeboard.domain.hunts.result import Pollution, Tally, Victim
from flakeboard.domain.parameters import parse_origin
from flakeboard.domain.projects import Project
from flakeboard.services import hunts
from flakeboard.store.triage.hunts import HuntFilter
from flakeboard.web.api._paging import Paged
from flakeboard.web.api._shapes import shaped
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Actor, AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API, case_page, test_page
from flakeboard.wire import hunts as wire
from flakeboard.wire.envelopes import Page

router = APIRouter(prefix=PROJECT_API + "/hunts", tags=["hunts"])


def _read(hunt: wire.NewHunt) -> HuntReport:
    return HuntReport(
        test=hunt.hunted_as,
        finding=hunt.finding,
        summary=hunt.summary,
        polluter=hunt.polluter,
        needs=hunt.needs,
        leaked=tuple(hunt.leaked),
        recipe=_recipe(hunt.recipe) if hunt.recipe else None,
        reproduced=_tally(hunt.reproduced),
        ruled_out=hunt.ruled_out,
        failure=hunt.failure,
        command=hunt.command,
        experiments={name: _tally(tally) for name, tally in hunt.experiments.items()},
        notes=tuple(hunt.notes),
        seconds=hunt.seconds,
        pollutions=tuple(
            Pollution(each.polluter, _recipe(each.recipe), _tally(each.reproduced), tuple(each.leaked))
            for each in hunt.pollutions
        ),
        victims=tuple(
            Victim(
                v.test, v.polluter, _recipe(v.recipe), _tally(v.reproduced), v.failure, v.classname, v.name
            )
            for v in hunt.victims
        ),
        cut_short=hunt.cut_short,
        found_by=hunt.found_by,
        ran_alone=hunt.ran_alone,
    )


def _recipe(recipe: wire.Recipe) -> Recipe:
    return Recipe.from_json(asdict(recipe))


def _tally(tally: wire.Tally) -> Tally:
    return Tally(tally.failures, tally.runs)


def _show(hunt: Hunt) -> wire.Hunt:
    replays = [shaped(wire.Replay, each, each.tally, each.origin) for each in hunt.replays]
    return shaped(wire.Hunt, hunt, hunt.report, hunt.origin, hunted_as=hunt.report.test, replays=replays)


def _receipt(project: Project, filed: hunts.StoredHuntResult) -> wire.HuntReceipt:
    case, others = filed.case, list(filed.other_cases)
    if case is None:
        return wire.HuntReceipt(filed.hunt, None, None, test_page(project.name, filed.test), others)
    note = case.verification.note if case.verification and not case.resolution else None
    return wire.HuntReceipt(filed.hunt, case.id, case.stage, case_page(project.name, case.id), others, note)


@router.post("", status_code=201)
@needs(Need.UPLOAD)
def add_hunt(
    backend: UsesBackend, project: AnalysedProject, actor: Actor, hunt: wire.NewHunt
) -> wire.HuntReceipt:
    """A hunt that made the test fail moves its case to `reproduced`. Its runs count towards no flake rate."""
    reported_as = None if hunt.name is None else (hunt.classname or "", hunt.name)
    report, origin = _read(hunt), parse_origin(hunt.origin)
    return _receipt(project, hunts.add_hunt(backend, project, report, reported_as, origin, actor))


@router.get("")
@needs(Need.UPLOAD)
def list_hunts(
    backend: UsesBackend,
    project: NamedProject,
    paged: Paged,
    hunted_as: Annotated[str | None, Query(description="The name that the command was given.")] = None,
    reproduced: Annotated[bool | None, Query(description="Whether the hunt found a recipe.")] = None,
) -> Page[wire.Hunt]:
    """Newest first."""
    wanted = HuntFilter(hunted_as=hunted_as, reproduced=reproduced)
    return paged.page(partial(hunts.list_hunts, backend, project, wanted), _show, lambda hunt: (-hunt.id,))


@router.get("/{hunt_id}")
def get_hunt(backend: UsesBackend, project: NamedProject, hunt_id: Id) -> wire.Hunt:
    """With its replays, oldest first."""
    return _show(hunts.get_hunt(backend, project, hunt_id))


@router.post("/{hunt_id}/replays", status_code=201)
@needs(Need.UPLOAD)
def add_replay(
    backend: UsesBackend, project: NamedProject, actor: Actor, hunt_id: Id, replay: wire.NewReplay
) -> wire.HuntReceipt:
    """On a commit that holds the case's fix, clean runs count as proof and a failure refutes it."""
    tally, origin = Tally(replay.failures, replay.runs), parse_origin(replay.origin)
    filed = hunts.add_replay(
        backend, project, hunt_id, tally, origin, actor, in_suite=replay.in_suite, load=replay.load
    )
    return _receipt(project, filed)
