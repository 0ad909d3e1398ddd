"""Joining a renamed test to its history, and undoing that."""

from dataclasses import dataclass

from flakeboard.domain.cases.case import Authorship
from flakeboard.domain.errors import ConflictError, InvalidError
from flakeboard.domain.origin import Env
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Test
from flakeboard.services.backend import Backend
from flakeboard.services.cases.changes import undo_join_in_cases
from flakeboard.store import analyses
from flakeboard.store.results import tests, upload_lists, uploads

UPLOADS_COMPARED = 200  # on each side


@dataclass(frozen=True, slots=True)
class SuggestedRename:
    old: Test
    new: Test
    reason: str


def suggested_renames(backend: Backend, project: Project) -> list[SuggestedRename]:
    with backend.database.read() as tx:
        pairs = analyses.last_suggested_renames(tx, project.id)
        named = tests.get_tests(tx, {test for pair in pairs for test in (pair.old, pair.new)})
    # Since the analysis, a test may have been joined, or deleted with its runs.
    return [
        SuggestedRename(named[pair.old], named[pair.new], pair.reason)
        for pair in pairs
        if pair.old in named and pair.new in named and named[pair.old].joined_to is None
    ]


def ran_side_by_side(backend: Backend, project: Project, *, old: int, new: int) -> bool:
    """Whether a recent upload holds both, which a renamed test and its earlier name would not."""
    with backend.database.read() as tx:
        joins = tests.joins(tx, project.id)
        earlier, later = joins.ids_of(old), joins.ids_of(new)
        recent = [
            upload
            for env in Env
            for upload in upload_lists.upload_sizes(tx, project.id, env, None, UPLOADS_COMPARED)
        ]
        held = (set(its.test.tolist()) for _, its in uploads.load_attempts_of(tx, recent, earlier + later))
        return any(not (ids.isdisjoint(earlier) or ids.isdisjoint(later)) for ids in held)


def join_tests(backend: Backend, project: Project, *, old: int, new: int) -> None:
    with backend.write(project, reanalyse=True) as tx:
        current = tests.get_test(tx, project.id, old).joined_to
        tests.get_test(tx, project.id, new)
        if current not in (None, new):
            raise ConflictError(f"Test {old} is already joined to test {current}. Undo that first.")
        if current is None and tests.joins(tx, project.id).survivor(new) == old:
            raise InvalidError(f"Tests {old} and {new} already share one history. Choose another test.")
        tests.set_joined_to(tx, old, new)


def undo_join(backend: Backend, project: Project, *, old: int, new: int) -> None:
    with backend.write(project, reanalyse=True) as tx:
        tests.get_test(tx, project.id, old)
        if old not in tests.joins(tx, project.id).ids_of(new)[1:]:
            raise InvalidError(
                f"Test {old} is not an earlier name of test {new}, so there is nothing to undo."
            )
        tests.set_joined_to(tx, old, None)
        undo_join_in_cases(tx, project, old, new, Authorship(backend.now(), automatic=True))


def earlier_names(backend: Backend, project: Project, test_id: int) -> list[Test]:
    with backend.database.read() as tx:
        tests.get_test(tx, project.id, test_id)
        return list(tests.get_tests(tx, tests.joins(tx, project.id).ids_of(test_id)[1:]).values())
