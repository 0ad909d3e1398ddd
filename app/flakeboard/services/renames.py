"""Joining a renamed test to its history, and undoing that."""

from dataclasses import dataclass

from flakeboard.domain.errors import ConflictError, InvalidError
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Test
from flakeboard.services.backend import Backend
from flakeboard.store import analyses, tests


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


def earlier_names(backend: Backend, project: Project, test_id: int) -> list[Test]:
    with backend.database.read() as tx:
        tests.get_test(tx, project.id, test_id)
        return list(tests.get_tests(tx, tests.joins(tx, project.id).ids_of(test_id)[1:]).values())
