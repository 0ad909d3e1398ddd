"""Takes in CODEOWNERS, and gives tests their owners."""

from functools import cache

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.owners.copies import CodeownersCopy, Revision
from flakeboard.domain.owners.locating import Locator
from flakeboard.domain.owners.rules import Rules
from flakeboard.domain.projects import Project
from flakeboard.domain.window import is_misdated
from flakeboard.services.backend import Backend
from flakeboard.store import projects
from flakeboard.store.results import tests
from flakeboard.store.triage import owners


def held_revision(backend: Backend, project: Project) -> Revision | None:
    with backend.database.read() as tx:
        return owners.find_revision(tx, project.id)


def offer_codeowners(
    backend: Backend, project: Project, revision: Revision, copy: CodeownersCopy
) -> Revision:
    """Keeps it unless a newer copy is held. Returns the revision of whichever that leaves."""
    if is_misdated(revision.committed_at, backend.now()):
        raise InvalidError(
            "The commit is dated in the future, so nothing could replace this copy. Send another commit's."
        )
    with backend.write(project) as tx:
        held = owners.find_revision(tx, project.id)
        if held and not revision.supersedes(held):
            return held
        if owners.save_copy(tx, project.id, revision, copy):
            projects.mark_stale(tx, project.id)
    return revision


def assign_owners(backend: Backend, project: Project) -> None:
    """For tests that are new, or for all after a new copy. The matching holds no lock."""
    with backend.database.read() as tx:
        backlog = owners.find_backlog(tx, project.id)
        if backlog is None:
            return
        names = tests.get_names(tx, backlog.tests)
        before = owners.owners_by_test(tx, backlog.tests)
    locator = Locator(backlog.copy.test_files)
    owners_of = cache(Rules(backlog.copy.text, backlog.copy.syntax).owners_of)
    # A test whose file is unknown still falls under a line for everything, such as `*`.
    found = {test: owners_of(locator.file_of(name) or "?") for test, name in names.items()}
    changed = {test: now for test, now in found.items() if now != before.get(test, ())}
    with backend.write(project) as tx:
        owners.save_owners(tx, project.id, backlog, changed)


def list_owners(backend: Backend, project: Project) -> list[str]:
    """Everyone who owns a test."""
    with backend.database.read() as tx:
        return owners.all_owners(tx, project.id)
