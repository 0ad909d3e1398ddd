"""For `run --repeat-new`: says which tests of an upload are new, and keeps the flakes that it found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.errors import TooLargeError
from flakeboard.domain.findings import Standing
from flakeboard.domain.history import Attempts, Upload
from flakeboard.domain.hunts.repeats import MOST_FLAKES, NewFlake
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.projects import Project
from flakeboard.domain.quarantine.record import current
from flakeboard.domain.quarantine.this_change import kind_of_change
from flakeboard.domain.records import Test
from flakeboard.domain.renames.joins import Joins
from flakeboard.services.backend import Backend
from flakeboard.store import analyses, assessments
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results import cached, pull_requests, tests, uploads
from flakeboard.store.results.upload_lists import latest_merged
from flakeboard.store.triage import quarantines

UPLOADS_COMPARED = 400  # ten runs of forty shards
_PACKS_AT_ONCE = 10


@dataclass(frozen=True, slots=True)
class DefaultBranchComparison:
    compared: bool
    default_branch: str | None
    base: str | None
    new: list[Test]
    known_flaky: list[Test]


def compare_with_default_branch(
    backend: Backend, project: Project, upload_id: int
) -> DefaultBranchComparison:
    """Let the analysis catch up first."""
    with backend.database.read() as tx:
        upload, joins = uploads.get_upload(tx, project.id, upload_id).upload, tests.joins(tx, project.id)
        branch = analyses.last_analysis(tx, project.id).overview.default_branch
        is_change = kind_of_change(upload.origin, branch) is not None
        # A push to the default branch is compared with the commits before it.
        own_commit = None if is_change else upload.origin.commit
        merged = [
            each
            for each in latest_merged(tx, project.id, branch, UPLOADS_COMPARED)
            if each.run != upload.run and (own_commit is None or each.origin.commit != own_commit)
        ]
        executed = _executed(joins.apply(dict(uploads.load_attempts(tx, [upload_id]))[upload_id]))
        new = _not_run_in(tx, executed, merged, joins) if merged else []

        own = {
            upload_id,
            *(quarantines.uploads_of_change(tx, project.id, upload, branch) if is_change else ()),
        }
        old = set(executed.tolist()).difference(new)
        known = {
            test
            for test, said in assessments.get_assessments(tx, old).items()
            if any(each.standing is Standing.COUNTED and each.upload not in own for each in said.failures)
        }
        every_name = (each for test in executed.tolist() for each in joins.ids_of(test))
        held = current(
            quarantines.quarantines_of_tests(tx, project.id, every_name), joins.survivor, backend.now()
        )
        known.update(test for test, quarantine in held.items() if quarantine.is_active(backend.now()))
        named = tests.get_tests(tx, {*new, *known})
    tested = {each.origin.commit for each in merged}
    base = next((commit for commit in upload.origin.ancestors if commit in tested), None)
    return DefaultBranchComparison(
        bool(merged), branch, base, [named[t] for t in new], [named[t] for t in sorted(known)]
    )


def keep_new_flakes(backend: Backend, project: Project, upload_id: int, flakes: Sequence[NewFlake]) -> None:
    if len(flakes) > MOST_FLAKES:
        raise TooLargeError(f"An upload keeps at most {MOST_FLAKES} new flakes. Send the first of them.")
    masked = [flake.masked() for flake in flakes]
    with backend.write(project) as tx:
        uploads.get_upload(tx, project.id, upload_id)
        pull_requests.set_new_flakes(tx, upload_id, masked)


def _executed(attempts: Attempts) -> NDArray[np.int32]:
    return np.unique(attempts.test[attempts.outcome != Outcome.SKIPPED])


def _not_run_in(
    tx: Transaction, wanted: NDArray[np.int32], among: Sequence[Upload], joins: Joins
) -> list[int]:
    """A result from a cache shows that the test ran there once."""
    for batch in batches([each.id for each in among], _PACKS_AT_ONCE):
        ran = [_executed(joins.apply(each)) for _, each in uploads.load_attempts(tx, batch)]
        for each in (*ran, *cached.load_cached(tx, batch, joins).values()):
            wanted = wanted[~np.isin(wanted, each)]
        if not len(wanted):
            break
    return [int(test) for test in wanted]
