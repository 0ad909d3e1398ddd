"""Saves and reads what the last analysis said of each test. Only what changed is written."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pydantic import TypeAdapter
from sqlalchemy import delete, insert, select, update

from flakeboard.domain.findings import Assessment, Verdict
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.analyses import assessments
from flakeboard.store.tables.tests import tests
from flakeboard.store.texts import text_hash

_AS_JSON = TypeAdapter(Assessment)


def save_assessments(tx: Transaction, project_id: int, latest: Mapping[int, Assessment]) -> None:
    stored = select(assessments.c.test_id, assessments.c.hash).where(assessments.c.project_id == project_id)
    outdated = {row.test_id: row.hash for row in tx.execute(stored)}
    rows = []
    for test_id, assessment in latest.items():
        body = _AS_JSON.dump_json(assessment, exclude_defaults=True).decode()
        digest = text_hash(body)
        if outdated.get(test_id) == digest:
            del outdated[test_id]
            continue
        rate = assessment.flake_rate
        rows.append(
            {
                "test_id": test_id,
                "project_id": project_id,
                "impact": assessment.impact.score,
                "flake_rate": rate and rate.value,
                "hash": digest,
                "body": body,
            }
        )
    for batch in batches(outdated):
        tx.execute(delete(assessments).where(assessments.c.test_id.in_(batch)))
    if rows:
        tx.execute(insert(assessments), rows)


def save_verdicts(tx: Transaction, project_id: int, verdicts: Mapping[int, Verdict]) -> None:
    """Tests that are not in `verdicts` become unknown."""
    judged = [verdict.value for verdict in Verdict if verdict is not Verdict.UNKNOWN]
    query = select(tests.c.id, tests.c.verdict).where(
        tests.c.project_id == project_id, tests.c.verdict.in_(judged)
    )
    before = {test_id: verdict for test_id, verdict in tx.execute(query)}  # noqa: C416
    changed = defaultdict(list)
    for test_id in before.keys() | verdicts.keys():
        verdict = verdicts.get(test_id, Verdict.UNKNOWN)
        if verdict != before.get(test_id, Verdict.UNKNOWN):
            changed[verdict].append(test_id)
    for verdict, test_ids in changed.items():
        for batch in batches(test_ids):
            tx.execute(update(tests).where(tests.c.id.in_(batch)).values(verdict=verdict.value))


def get_assessments(tx: Transaction, test_ids: Iterable[int]) -> dict[int, Assessment]:
    """Quiet tests have none."""
    query = select(assessments.c.test_id, assessments.c.body)
    return {
        row.test_id: _AS_JSON.validate_json(row.body)
        for batch in batches(test_ids)
        for row in tx.execute(query.where(assessments.c.test_id.in_(batch)))
    }
