"""Works out which stored test each test of an upload is."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, repeat
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain import runners
from flakeboard.domain.cached import Cached
from flakeboard.domain.history import NO_ID, Attempts
from flakeboard.domain.reading import Outcome, Reading
from flakeboard.junit.identity import namesake_key
from flakeboard.services.backend import Backend
from flakeboard.services.id_cache import MOST_REMEMBERED
from flakeboard.store import identities, projects, uploads
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.identities import Occasion

_UPLOADS_SEARCHED = 500
_GREEN_RUNS_COMPARED = 5  # enough to outvote a run of one method alone
_PACKS_AT_ONCE = 25


def ids_of_tests(
    tx: Transaction, occasion: Occasion, reading: Reading, cached: Cached, known: Mapping[str, int]
) -> tuple[NDArray[np.int32], dict[str, int]]:
    """The id of each of the reading's tests, and those of them that are worth remembering."""
    tests, project_id = reading.tests, occasion.project_id
    ids = np.fromiter(map(known.get, tests.keys, repeat(NO_ID)), np.int32, len(tests))
    learned: dict[str, int] = {}

    def without_ids() -> Iterator[list[int]]:
        places = map(int, np.flatnonzero(ids == NO_ID))
        return batches(place for place in places if place not in tests.volatile)

    def learn(places: list[int], found: Mapping[str, int]) -> None:
        ids[places] = [found.get(tests.keys[place], NO_ID) for place in places]
        if len(tests) <= MOST_REMEMBERED:
            learned.update(found)

    # All are looked up before any is added: Postgres has no statistics of new rows, and would read them all.
    for places in without_ids():
        learn(places, identities.find_tests(tx, project_id, [tests.keys[place] for place in places]))
    for runner in runners.named(reading.producers):
        for places in without_ids() if runner.renames_stored_tests else ():
            names = {tests.keys[place]: tests.names_at(place) for place in places}
            learn(places, identities.adopt_tests(tx, project_id, names, runner.names_now))
    for places in without_ids():
        names = {tests.keys[place]: tests.names_at(place) for place in places}
        learn(places, identities.add_tests(tx, project_id, names, occasion.at))
    if places := [place for place in tests.volatile if ids[place] == NO_ID]:
        found, settled = identities.ids_of_volatile_names(
            tx, occasion, [tests[place] for place in places], cached={tests.keys[at] for at in cached.tests}
        )
        ids[places] = [found[tests.keys[place]] for place in places]
        if len(tests) <= MOST_REMEMBERED:
            learned.update((key, found[key]) for key in settled)
    return ids, learned


def count_namesakes(backend: Backend, project_name: str, keys: Sequence[str]) -> dict[str, int]:
    """How many different tests have shared each key. A key that the project has never seen is left out.

    A name that comes twice may be a retry, or two tests. Runs in which it did not fail show which.
    """
    with backend.database.read() as tx:
        if (project := projects.find_project(tx, project_name)) is None:
            return {}
        family = {key: [test] for key, test in identities.find_tests(tx, project.id, keys).items()}
        growing = list(family)
        for occurrence in count(2):
            next_keys = {namesake_key(key, occurrence): key for key in growing}
            found = identities.find_tests(tx, project.id, list(next_keys))
            if not (growing := [next_keys[key] for key in found]):
                break
            for key, test in found.items():
                family[next_keys[key]].append(test)
        shared = {key: tests for key, tests in family.items() if len(tests) > 1}
        return dict.fromkeys(family, 1) | _usual_counts(tx, project.id, shared)


def _usual_counts(tx: Transaction, project_id: int, family: Mapping[str, list[int]]) -> dict[str, int]:
    """A stored namesake is no proof, since it may be a retry that was once read as a test."""
    keys = {test: key for key, tests in family.items() for test in tests}
    green: dict[str, list[int]] = defaultdict(list)
    latest: dict[str, int] = {}
    for attempts in _newest_first(tx, project_id, list(keys)) if keys else ():
        failed = {keys[test] for test in attempts.test[attempts.outcome == Outcome.FAILED].tolist()}
        for key, tests in Counter(keys[test] for test in set(attempts.test.tolist())).items():
            latest.setdefault(key, tests)
            if key not in failed and len(green[key]) < _GREEN_RUNS_COMPARED:
                green[key].append(tests)
        if all(len(green[key]) == _GREEN_RUNS_COMPARED for key in family):
            break
    return {
        key: median_high(green[key]) if green[key] else latest.get(key, len(tests))
        for key, tests in family.items()
    }


def _newest_first(tx: Transaction, project_id: int, tests: Sequence[int]) -> Iterator[Attempts]:
    for batch in batches(uploads.latest_upload_ids(tx, project_id, _UPLOADS_SEARCHED), _PACKS_AT_ONCE):
        for _, attempts in reversed(list(uploads.load_attempts_of(tx, batch, tests))):
            yield attempts
