"""Loads what the probe saw one test do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.hazards.behaviour import Behaviour, ObservedAttempt, compare_behaviour
from flakeboard.domain.hazards.observations import parse_observation, parse_run_record
from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT
from flakeboard.domain.origin import Env
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.projects import Project
from flakeboard.services.backend import Backend
from flakeboard.store import assessments
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results import tests, texts, upload_lists, uploads

RUNS_COMPARED = 30  # the latest in CI, the latest locally, and the latest failures however old
_UPLOADS_SEARCHED = 600  # on each side; with twenty shards, a test is in one upload of twenty


@dataclass(frozen=True, slots=True)
class _Row:
    upload: int
    outcome: Outcome
    assertions: int | None
    observation: int


def behaviour_of(backend: Backend, project: Project, test_id: int) -> Behaviour:
    with backend.database.read() as tx:
        joins = tests.joins(tx, project.id)
        test = tests.get_test(tx, project.id, joins.survivor(test_id))
        ids = joins.ids_of(test.id)
        assessment = assessments.get_assessments(tx, [test.id]).get(test.id)
        searches = [[failure.upload for failure in reversed(assessment.failures)]] if assessment else []
        for env in Env:
            sources = upload_lists.latest_probed_uploads(tx, project.id, env, _UPLOADS_SEARCHED)
            searches.append([source.upload for source in sources])
        rows = {upload: found for search in searches for upload, found in _latest_rows(tx, search, ids)}
        stored = uploads.get_uploads(tx, rows)
        records = texts.observation_texts(tx, {row.observation for found in rows.values() for row in found})
        run_records = {parse_run_record(text) for text in set(uploads.probe_records(tx, rows).values())}

    observations = {key: parse_observation(text) for key, text in records.items()}
    attempts = [
        ObservedAttempt(upload.id, upload.origin.env, row.outcome, row.assertions, observation)
        for upload in sorted((each.upload for each in stored.values()), key=lambda each: (each.at, each.id))
        for row in rows[upload.id]
        if (observation := observations.get(row.observation))
    ]
    return compare_behaviour(attempts, [gap for record in run_records if record for gap in record.unseen])


def _latest_rows(
    tx: Transaction, newest_first: Sequence[int], test_ids: Sequence[int]
) -> Iterator[tuple[int, list[_Row]]]:
    """The test's observed attempts, for each of the first few uploads that have any."""
    wanted = RUNS_COMPARED
    for batch in batches(newest_first, RUNS_COMPARED):
        packs = dict(uploads.load_attempts_of(tx, batch, test_ids))
        for upload, attempts in ((upload, packs[upload]) for upload in batch if upload in packs):
            if attempts.observation is None:
                continue
            rows = []
            for at in np.flatnonzero(attempts.observation != NO_ID):
                count = UNKNOWN_COUNT if attempts.assertions is None else int(attempts.assertions[at])
                assertions = None if count == UNKNOWN_COUNT else count
                rows.append(
                    _Row(upload, Outcome(attempts.outcome[at]), assertions, int(attempts.observation[at]))
                )
            if rows:
                yield upload, rows
                wanted -= 1
                if not wanted:
                    return
