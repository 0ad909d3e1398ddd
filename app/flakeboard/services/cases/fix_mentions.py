"""Gives cases the fixes that an upload's commit messages name."""

from collections.abc import Sequence
from contextlib import suppress

from flakeboard.domain.cases.case import FixMention
from flakeboard.domain.cases.change import Act
from flakeboard.domain.cases.fix_mentions import mentioned
from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.origin import Origin
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.services.cases.draft import Draft
from flakeboard.services.projects import get_project
from flakeboard.store import projects
from flakeboard.store.database import Transaction

Mentions = Sequence[tuple[int, FixMention]]  # with the number of the case


def take_mentions(backend: Backend, project_name: str, mentions: Mentions, run: Origin) -> None:
    """Nearly every mention is an old one, so the project is locked only once there is something to change."""
    project, act = get_project(backend, project_name), Act(backend.now(), automatic=True)
    with backend.database.read() as tx:
        if not _draft(tx, project, mentions, run, act).changes:
            return
    with backend.write(project) as tx:
        _draft(tx, project, mentions, run, act).save()
        projects.mark_stale(tx, project.id)


def _draft(tx: Transaction, project: Project, mentions: Mentions, run: Origin, act: Act) -> Draft:
    draft = Draft(tx, project, {})
    for number, mention in sorted(mentions, key=lambda each: each[1].at):
        with suppress(NotFoundError):  # a mistyped number cannot be taken out of the history
            case = draft.get(number)
            while case.duplicate_of is not None:
                case = draft.get(case.duplicate_of)
            if (change := mentioned(case, mention, run, act)).case != case:
                draft.add(change)
    return draft
