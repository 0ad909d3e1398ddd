from fastapi import APIRouter

from flakeboard.domain.records import Test
from flakeboard.services import renames
from flakeboard.web.api._shapes import shaped
from flakeboard.web.dependencies import AnalysedProject, Id, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire.envelopes import Page
from flakeboard.wire.tests import SuggestedRename, TestReference

router = APIRouter(prefix=PROJECT_API, tags=["renames"])


def _refer_to(test: Test) -> TestReference:
    return shaped(TestReference, test, test.names)


@router.get("/suggested-renames")
def list_suggested_renames(backend: UsesBackend, project: AnalysedProject) -> Page[SuggestedRename]:
    """Tests that vanished, each with the new test that it probably became."""
    found = renames.suggested_renames(backend, project)
    return Page([SuggestedRename(_refer_to(s.old), _refer_to(s.new), s.reason) for s in found], None)


@router.get("/tests/{test_id}/earlier-names")
def list_earlier_names(backend: UsesBackend, project: NamedProject, test_id: Id) -> Page[TestReference]:
    """The tests whose history this one carries on."""
    earlier = renames.earlier_names(backend, project, test_id)
    return Page([_refer_to(test) for test in earlier], None)


@router.put("/tests/{test_id}/earlier-names/{earlier_id}", status_code=204)
def join_renamed_test(backend: UsesBackend, project: NamedProject, test_id: Id, earlier_id: Id) -> None:
    """Give this test the history of the one that it was renamed from."""
    renames.join_tests(backend, project, old=earlier_id, new=test_id)


@router.delete("/tests/{test_id}/earlier-names/{earlier_id}", status_code=204)
def undo_join(backend: UsesBackend, project: NamedProject, test_id: Id, earlier_id: Id) -> None:
    """Make them two tests again, each with its own history."""
    renames.undo_join(backend, project, old=earlier_id, new=test_id)
