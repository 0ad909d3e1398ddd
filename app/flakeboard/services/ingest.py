"""Takes in an upload: whole or not at all, and only once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import repeat
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.columns import attempt_columns, inner_variants
from flakeboard.domain.history import NO_ID
from flakeboard.domain.origin import Origin
from flakeboard.domain.parameters import MAX_TEXT, fingerprint, run_key
from flakeboard.domain.projects import check_project_name
from flakeboard.domain.reading import Failure, Identities, Limits, Outcome, Reading
from flakeboard.domain.records import Contents, Counts
from flakeboard.domain.signatures import signature_of
from flakeboard.domain.window import is_misdated
from flakeboard.junit.reader import read_reports
from flakeboard.services.backend import Backend
from flakeboard.services.id_cache import MOST_REMEMBERED
from flakeboard.settings import Settings
from flakeboard.store import failures, identities, projects, runs, texts, uploads
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction

_MATRIX_COLLISION = (
    "This run already holds the same tests under the same variant. If these are legs of a matrix, give each "
    "its own variant: otherwise a test that fails on only one leg looks flaky."
)


@dataclass(frozen=True, slots=True)
class Ingested:
    """A dry run has no `upload` or `run`."""

    contents: Contents
    duplicate: bool = False
    upload: int | None = None
    run: int | None = None


@dataclass(frozen=True, slots=True)
class _Arrival:
    """An upload that has been read, with all that can be worked out before taking the project's lock."""

    reading: Reading
    origin: Origin
    fingerprint: bytes
    contents: Contents
    signatures: Mapping[Failure, str]
    received_at: datetime
    misdated: bool

    @property
    def at(self) -> datetime:
        # A clock that is a little ahead must not move the window either.
        return min(self.origin.started_at or self.received_at, self.received_at)


def ingest(
    backend: Backend,
    project_name: str,
    origin: Origin,
    sources: Iterable[tuple[str, BinaryIO]],
    *,
    dry_run: bool = False,
    strip_repeats: bool = False,
    ended_at: datetime | None = None,
    warnings: Sequence[str] = (),
) -> Ingested:
    """`ended_at` dates a run that has no other date, such as one that waited in a client's spool."""
    check_project_name(project_name)
    reading = read_reports(sources, _limits(backend.settings), strip_repeats=strip_repeats)
    reading.started_at = reading.started_at or ended_at
    arrival = _prepare(reading, origin, backend.now(), warnings)
    if dry_run:
        with backend.database.read() as tx:
            found = projects.find_project(tx, project_name)
            duplicate = bool(found and uploads.find_by_fingerprint(tx, found.id, arrival.fingerprint))
        return Ingested(arrival.contents, duplicate)

    with backend.database.write() as tx:
        project = projects.ensure_project(tx, project_name, arrival.received_at)
        if earlier := uploads.find_by_fingerprint(tx, project.id, arrival.fingerprint):
            return Ingested(earlier.contents, True, earlier.upload.id, earlier.upload.run)
        test_ids, learned = _test_ids(tx, project.id, arrival, backend.test_ids.known(project))
        reading.tests = Identities()  # most of a large upload's memory, and packing needs some
        stored = _store(tx, project.id, arrival, test_ids)
        projects.mark_stale(tx, project.id)
    backend.test_ids.remember(project, learned)
    backend.metrics.attempts_stored.inc(stored.contents.attempts.total)
    backend.data_changed.set()
    return stored


def _limits(settings: Settings) -> Limits:
    return Limits(
        sent_bytes=settings.max_sent_bytes,
        expanded_bytes=settings.max_expanded_bytes,
        cases=settings.max_cases,
        files=settings.max_files,
        depth=settings.max_depth,
    )


def _prepare(reading: Reading, given: Origin, now: datetime, warnings: Sequence[str]) -> _Arrival:
    warnings = [*warnings, *reading.warnings]
    started_at = given.started_at or reading.started_at
    misdated = started_at is not None and is_misdated(started_at, now)
    if misdated:
        warnings.append(
            f"The run is dated {started_at:%Y-%m-%d}, in the future, so it is ordered by its arrival. "
            "Check that machine's clock."
        )
    origin = replace(
        given,
        started_at=None if misdated else started_at,
        host=given.host or (reading.host and reading.host[:MAX_TEXT]),
        seed=given.seed or (reading.seed and reading.seed[:MAX_TEXT]),
    )
    is_timed = any(seconds is not None for seconds in reading.seconds)
    contents = Contents(
        tests=len(reading.tests),
        attempts=Counts(*(reading.outcome.count(outcome) for outcome in Outcome)),
        seconds=round(sum(filter(None, reading.seconds), 0.0), 6) if is_timed else None,
        files=reading.files,
        producers=reading.producers,
        warnings=tuple(warnings),
    )
    signatures = {failure: signature_of(failure) for failure in dict.fromkeys(reading.failures.values())}
    return _Arrival(reading, origin, fingerprint(reading.digest, given), contents, signatures, now, misdated)


def _test_ids(
    tx: Transaction, project_id: int, arrival: _Arrival, known: Mapping[str, int]
) -> tuple[NDArray[np.int32], dict[str, int]]:
    """The id of each of the reading's tests, and those of them that are worth remembering."""
    tests = arrival.reading.tests
    ids = np.fromiter(map(known.get, tests.keys, repeat(NO_ID)), np.int32, len(tests))
    learned: dict[str, int] = {}

    def without_ids() -> Iterator[list[int]]:
        places = map(int, np.flatnonzero(ids == NO_ID))
        return batches(place for place in places if place not in tests.literal_keys)

    def learn(places: list[int], found: Mapping[str, int]) -> None:
        ids[places] = [found.get(tests.keys[place], NO_ID) for place in places]
        if len(tests) <= MOST_REMEMBERED:
            learned.update(found)

    # All are looked up before any is added: Postgres has no statistics of new rows, and would read them all.
    for places in without_ids():
        learn(places, identities.find_tests(tx, project_id, [tests.keys[place] for place in places]))
    for places in without_ids():
        names = {tests.keys[place]: tests.names_at(place) for place in places}
        learn(places, identities.add_tests(tx, project_id, names, arrival.at))
    if with_uuids := [tests[place] for place in tests.literal_keys]:
        found = identities.ids_by_literal_key(tx, project_id, with_uuids, arrival.reading.digest, arrival.at)
        ids[list(tests.literal_keys)] = [found[test.key] for test in with_uuids]
    return ids, learned


def _store(tx: Transaction, project_id: int, arrival: _Arrival, test_ids: NDArray[np.int32]) -> Ingested:
    reading, origin = arrival.reading, runs.numbered_attempt(tx, project_id, arrival.origin)
    signature_ids = texts.intern_signatures(tx, project_id, arrival.signatures.values())
    observation_ids = texts.intern_observations(tx, project_id, reading.observed.values())
    attempts = attempt_columns(
        reading,
        test_ids,
        signatures={failure: signature_ids[text] for failure, text in arrival.signatures.items()},
        observations=observation_ids,
    )
    run_id = runs.join_run(tx, project_id, run_key(origin), origin.env, arrival.at, misdated=arrival.misdated)
    contents = arrival.contents
    if (
        origin.run
        and contents.tests
        and uploads.has_twin(tx, run_id, origin.variant, attempts, contents.tests)
    ):
        contents = replace(contents, warnings=(*contents.warnings, _MATRIX_COLLISION))
    upload_id = uploads.add_upload(
        tx,
        project_id=project_id,
        run_id=run_id,
        fingerprint=arrival.fingerprint,
        origin=origin,
        received_at=arrival.received_at,
        contents=contents,
        attempts=attempts,
        inner_variants=inner_variants(reading),
        in_order=reading.in_order,
        probe=reading.probe,
    )
    failures.add_failures(tx, project_id, upload_id, attempts, reading.failures)
    return Ingested(contents, False, upload_id, run_id)
