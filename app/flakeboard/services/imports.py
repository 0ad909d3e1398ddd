"""Keeps a job from being stored twice, once live and once by an import.

The two differ in more than a fingerprint allows: a service does not tell an artifact's host, variant or trial
merge, and the probe's report is not the file that the job kept.
"""

from flakeboard.domain.origin import Origin
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.domain.records import StoredUpload
from flakeboard.services.backend import Backend
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results import identities, upload_lists, uploads


def run_keys(backend: Backend, project_name: str) -> list[str]:
    with backend.database.read() as tx:
        return sorted({key.partition("/")[0] for key in upload_lists.run_keys(tx, project_name)})


def find_counterpart(
    tx: Transaction, project_id: int, origin: Origin, parsed: ParsedReports
) -> StoredUpload | None:
    """The live upload that holds an imported one's results, or the other way round."""
    if origin.run is None:
        return None
    others = upload_lists.uploads_with_key(tx, project_id, origin.run, imported=not origin.imported)
    candidates = {each.upload.id: each for each in others if _is_same_attempt(origin, each.upload.origin)}
    if not candidates:
        return None
    ids: dict[str, int] = {}
    for keys in batches(parsed.tests.keys):
        ids |= identities.find_tests(tx, project_id, keys)
    tests = set(ids.values())
    outcomes = zip(parsed.test, parsed.outcome, strict=True)
    failures = sorted(ids.get(parsed.tests.keys[at], 0) for at, its in outcomes if its == Outcome.FAILED)
    held: set[int] = set()
    alike = None
    for upload_id, attempts in uploads.load_attempts(tx, candidates):
        if shared := tests.intersection(attempts.test.tolist()):
            held |= shared
            failed_there = sorted(attempts.test[attempts.outcome == Outcome.FAILED].tolist())
            if origin.imported or failed_there == failures:
                alike = candidates[upload_id]
    # A gate judges the upload that is named, so a live one is dropped only for one with the same failures.
    return alike if 2 * len(held) > len(parsed.tests) else None


def _is_same_attempt(one: Origin, other: Origin) -> bool:
    commits = [{each.commit, each.head_commit} - {None} for each in (one, other)]
    if one.env is not other.env or (all(commits) and commits[0].isdisjoint(commits[1])):
        return False
    if one.job and other.job:
        return one.job == other.job
    return (one.run_attempt or 1) == (other.run_attempt or 1)
