from fastapi import APIRouter

from flakeboard.services.new_tests import compare_with_default_branch, keep_new_flakes
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire.new_tests import NewFlakes, NewTests
from flakeboard.wire.tests import TestReference

router = APIRouter(prefix=PROJECT_API, tags=["uploads"])


@router.get("/uploads/{upload_id}/new-tests")
@needs(Need.UPLOAD)
def list_new_tests(backend: UsesBackend, project: AnalysedProject, upload_id: Id) -> NewTests:
    """The upload's tests that the default branch has not run, and those that are known to flake."""
    found = compare_with_default_branch(backend, project, upload_id)
    new, known = ([shaped(TestReference, t, t.names) for t in its] for its in (found.new, found.known_flaky))
    return NewTests(found.compared, found.default_branch, found.base, new, known)


@router.put("/uploads/{upload_id}/new-flakes", status_code=204)
@needs(Need.UPLOAD)
def set_new_flakes(backend: UsesBackend, project: NamedProject, upload_id: Id, body: NewFlakes) -> None:
    """What repeating its new tests found, for the answer on its pull request. No flake rate changes."""
    keep_new_flakes(backend, project, upload_id, body.items)
