"""Refuses a fix commit on which the failure has already been seen.

Accepting it would refute a hypothesis that may well be right, for what is usually the wrong hash.
"""

from collections.abc import Iterator
from datetime import datetime

from flakeboard.domain.cases.ancestry import Fix
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.fields import FieldError
from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.notes import fix_name
from flakeboard.domain.cases.sightings import OWN_STANDING
from flakeboard.domain.findings import JudgedFailure, Standing
from flakeboard.domain.origin import Origin
from flakeboard.store import assessments, hunts, uploads
from flakeboard.store.database import Transaction
from flakeboard.store.hunts import HuntFilter


def check_fix_commit(tx: Transaction, project_id: int, case: Case, now: datetime) -> None:
    fix = Fix(case.fix_commit, None, now)
    failed = next(_failed_runs(tx, case, fix), None) or next(_failed_hunts(tx, project_id, case, fix), None)
    if failed:
        raise FieldError(
            f"`fix_commit` cannot be the fix: {failed} on {fix_name(case)}. Give the commit with the change.",
            "fix_commit",
        )


def _failed_runs(tx: Transaction, case: Case, fix: Fix) -> Iterator[str]:
    assessed = assessments.get_assessments(tx, case.tests)
    for member in case.members:
        if not member.finding.kind.about_failures or member.test not in assessed:
            continue
        failures = [each for each in assessed[member.test].failures if _is_about(member, each)]
        stored = uploads.get_uploads(tx, {failure.upload for failure in failures})
        earlier: set[int] = set()
        for failure in (each for each in failures if each.upload in stored):
            upload = stored[failure.upload].upload
            if not _tested(fix, upload.origin):
                earlier.add(failure.signature)
            elif failure.signature in earlier or not earlier:  # a new way of failing says nothing of the fix
                yield f"{member.name.name} already failed in run {upload.run}"


def _is_about(member: Member, failure: JudgedFailure) -> bool:
    standings = (*OWN_STANDING[member.finding.kind], Standing.WORK_IN_PROGRESS, Standing.REGRESSION)
    return failure.standing in standings and failure.signature not in member.other_signatures


def _failed_hunts(tx: Transaction, project_id: int, case: Case, fix: Fix) -> Iterator[str]:
    ids = [hunt.id for hunt in case.hunts if hunt.failures]
    for hunt in hunts.list_hunts(tx, project_id, HuntFilter(ids), len(ids)) if ids else ():
        if _tested(fix, hunt.origin):
            yield f"hunt {hunt.id} reproduced the failure"
        elif any(replay.tally.failures and _tested(fix, replay.origin) for replay in hunt.replays):
            yield f"a replay of hunt {hunt.id} already failed"


def _tested(fix: Fix, origin: Origin) -> bool:
    return not origin.dirty and (fix.is_commit(origin.commit) or fix.is_commit(origin.head_commit))
