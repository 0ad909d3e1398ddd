from fastapi import APIRouter

from flakeboard.services.new_tests import compare_with_default_branch
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, Id, UsesBackend
from flakeboard.web.needs import Need, needs
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire.new_tests import NewTests
from flakeboard.wire.tests import TestReference

router = APIRouter(prefix=PROJECT_API, tags=["uploads"])


@router.get("/uploads/{upload_id}/new-tests")
@needs(Need.UPLOAD)
def list_new_tests(backend: UsesBackend, project: AnalysedProject, upload_id: Id) -> NewTests:
    """The upload's tests that the default branch has not run, and those that are known to flake."""
    found = compare_with_default_branch(backend, project, upload_id)
    new, known = ([shaped(TestReference, t, t.names) for t in its] for its in (found.new, found.known_flaky))
    return NewTests(found.compared, found.default_branch, found.base, new, known)
