"""Saves and reads what the last analysis said of each test. Only what changed is written."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Integer, Text, bindparam, cast, delete, func, insert, select, update

from flakeboard.domain.analysis.arrays import Ints
from flakeboard.domain.findings import Assessment, CountedRuns, Verdict
from flakeboard.store.batches import batches
from flakeboard.store.bulk import insert_rows
from flakeboard.store.database import Transaction
from flakeboard.store.results.texts import text_hash
from flakeboard.store.tables.analyses import assessments
from flakeboard.store.tables.tests import tests

_AS_JSON = TypeAdapter(Assessment)
_IDS = bindparam("ids", type_=Integer, literal_execute=True)  # as parameters, Postgres's driver is slow
_AMONG = assessments.c.test_id.in_(_IDS)
# With this many equal rows, one statement for them all beats sending each row.
_WORTH_A_STATEMENT = 20


def save_assessments(tx: Transaction, project_id: int, latest: Mapping[int, Assessment]) -> None:
    stored = select(assessments.c.test_id, assessments.c.hash).where(assessments.c.project_id == project_id)
    before = dict(tx.execute(stored).all())
    # The thousands of tests that an outage hit may share one assessment, which is then written once.
    sharing = defaultdict(list)
    for test_id, assessment in latest.items():
        sharing[id(assessment)].append(test_id)
    new, changed = [], []
    for test_ids in sharing.values():
        row = _row(latest[test_ids[0]])
        added = [
            {"test_id": test, "project_id": project_id, **row} for test in test_ids if test not in before
        ]
        if len(added) < _WORTH_A_STATEMENT:
            new += added
        else:
            insert_rows(tx, assessments, added)
        outdated = [test for test in test_ids if before.get(test, row["hash"]) != row["hash"]]
        if len(outdated) < _WORTH_A_STATEMENT:
            changed += [{"this_test": test, **row} for test in outdated]
            continue
        for batch in batches(outdated):
            tx.execute(update(assessments).where(_AMONG), {"ids": batch, **row})
    for batch in batches(before.keys() - latest.keys()):
        tx.execute(delete(assessments).where(_AMONG), {"ids": batch})
    if changed:
        tx.execute(update(assessments).where(assessments.c.test_id == bindparam("this_test")), changed)
    if new:
        tx.execute(insert(assessments), new)


def _row(assessment: Assessment) -> dict[str, object]:
    body = _AS_JSON.dump_json(assessment, exclude_defaults=True).decode()
    return {
        "impact": assessment.impact.score,
        "flake_rate": assessment.flake_rate and assessment.flake_rate.value,
        "recent_rate": assessment.recent_rate and assessment.recent_rate.value,
        "hash": text_hash(body),
        "body": body,
    }


def save_verdicts(tx: Transaction, project_id: int, verdicts: Mapping[Verdict, Ints]) -> None:
    """`verdicts` has the tests of each. Any other test becomes unknown."""
    judged: list[Verdict] = [verdict for verdict in Verdict if verdict is not Verdict.UNKNOWN]
    before = _tests_by_verdict(tx, project_id, judged)
    changed = {each: verdicts[each][~np.isin(verdicts[each], before[each])] for each in judged}
    had_one, has_one = (np.concatenate([ids[each] for each in judged]) for ids in (before, verdicts))
    changed[Verdict.UNKNOWN] = had_one[~np.isin(had_one, has_one)]
    query = update(tests).where(tests.c.id.in_(_IDS))
    for verdict, test_ids in changed.items():
        for batch in batches(map(int, test_ids)):
            tx.execute(query, {"ids": batch, "verdict": verdict.value})


def _tests_by_verdict(tx: Transaction, project_id: int, verdicts: list[Verdict]) -> dict[Verdict, Ints]:
    """As one text for each verdict, which costs a tenth of a row for each test."""
    query = select(tests.c.verdict, func.aggregate_strings(cast(tests.c.id, Text), " "))
    query = query.where(
        tests.c.project_id == project_id, tests.c.verdict.in_([each.value for each in verdicts])
    )
    listed = dict(tx.execute(query.group_by(tests.c.verdict)).all())
    return {each: np.fromstring(listed.get(each.value, ""), np.int32, sep=" ") for each in verdicts}


@dataclass(frozen=True, slots=True)
class _Brief(Assessment):
    failures: tuple[()] = field(default=(), init=False)
    counted: CountedRuns = field(default=CountedRuns(), init=False)


_AS_BRIEF = TypeAdapter(_Brief)


def get_assessments(
    tx: Transaction, test_ids: Iterable[int], *, brief: bool = False
) -> dict[int, Assessment]:
    """Quiet tests have none. `brief` leaves out `failures` and `counted`, the bulk of each."""
    adapter = _AS_BRIEF if brief else _AS_JSON
    query = select(assessments.c.test_id, assessments.c.body)
    return {
        row.test_id: adapter.validate_json(row.body)
        for batch in batches(test_ids)
        for row in tx.execute(query.where(assessments.c.test_id.in_(batch)))
    }
