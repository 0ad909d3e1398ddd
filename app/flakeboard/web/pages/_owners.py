"""The filter by owner, which the board and the table of tests share."""

from flakeboard.domain.owners.names import NOBODY
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.services.owners import list_owners


def owner_choices(backend: Backend, project: Project, chosen: str) -> list[tuple[str, str]]:
    """Empty in a project without owners. A link may name one who has no test any more."""
    owners = dict.fromkeys(filter(None, (*list_owners(backend, project), chosen)))
    named = [(owner, owner) for owner in owners if owner != NOBODY]
    return [("", "Any owner"), *named, (NOBODY, "No owner")] if owners else []
