"""Changing what a project's tests may touch."""

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hazards.resources import LONGEST_REASON, MOST_ALLOWED, AllowedResource, clean_pattern
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.store.triage import allowed_resources


def list_allowed(backend: Backend, project: Project) -> list[AllowedResource]:
    with backend.database.read() as tx:
        return allowed_resources.list_allowed(tx, project.id)


def allow(
    backend: Backend, project: Project, pattern: str, reason: str, actor: str | None
) -> tuple[AllowedResource, bool]:
    """The entry, and whether it is new. Allowing a pattern again only changes its reason, if one is given."""
    pattern, reason = clean_pattern(pattern), reason.strip()
    if len(reason) > LONGEST_REASON:
        raise InvalidError(f"The reason may have at most {LONGEST_REASON} characters. Shorten it.")
    with backend.write(project, reanalyse=True) as tx:
        entries = {entry.pattern: entry for entry in allowed_resources.list_allowed(tx, project.id)}
        if known := entries.get(pattern):
            return allowed_resources.change_reason(tx, known.id, reason or known.reason), False
        if len(entries) >= MOST_ALLOWED:
            raise InvalidError(
                f"An allow-list holds at most {MOST_ALLOWED} patterns. Join some of them with *."
            )
        return allowed_resources.add_allowed(tx, project.id, pattern, reason, actor, backend.now()), True


def disallow(backend: Backend, project: Project, allowed_id: int) -> None:
    with backend.write(project, reanalyse=True) as tx:
        allowed_resources.remove_allowed(tx, project.id, allowed_id)
