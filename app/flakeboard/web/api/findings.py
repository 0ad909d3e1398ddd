from typing import Annotated

from fastapi import APIRouter, Query

from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.services.tests import findings_since
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.paths import PROJECT_API, test_page
from flakeboard.wire.uploads import NewFinding, NewFindings

router = APIRouter(prefix=PROJECT_API, tags=["uploads"])

MOST_SHOWN = 100


@router.get("/findings/new")
@needs(Need.UPLOAD)
def list_new_findings(
    backend: UsesBackend,
    project: AnalysedProject,
    since_upload: Annotated[int, Query(ge=1, le=MAX_NUMBER, description="An upload's id.")],
) -> NewFindings:
    """The findings that appeared with that upload or after it, and still hold."""
    found = findings_since(backend, project, since_upload, MOST_SHOWN)
    items = [
        shaped(NewFinding, finding, test.names, page=test_page(project.name, test.id))
        for test, finding in found.items
    ]
    return NewFindings(items, found.total)
