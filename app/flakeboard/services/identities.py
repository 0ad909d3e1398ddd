"""Works out which stored test each test of an upload is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, repeat
from statistics import median_high
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain import runners
from flakeboard.domain.cached import Cached
from flakeboard.domain.history import NO_ID, Attempts
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.junit.identity import namesake_key
from flakeboard.services.backend import Backend
from flakeboard.services.id_cache import MOST_REMEMBERED
from flakeboard.store import projects
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results import identities, uploads
from flakeboard.store.results.volatile_names import NameSource, ids_of_volatile_names

_UPLOADS_SEARCHED = 500
_UPLOADS_COMPARED = 10  # so that one run of a single test method does not decide
_ALIKE_IN_A_ROW = 5
_PACKS_AT_ONCE = 25


def ids_of_tests(
    tx: Transaction, source: NameSource, parsed: ParsedReports, cached: Cached, known: Mapping[str, int]
) -> tuple[NDArray[np.int32], dict[str, int]]:
    """The id of each parsed test, and those of them that are worth remembering."""
    tests, project_id = parsed.tests, source.project_id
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
    for runner in runners.named(parsed.producers):
        for places in without_ids() if runner.renames_stored_tests else ():
            names = {tests.keys[place]: tests.names_at(place) for place in places}
            learn(places, identities.adopt_tests(tx, project_id, names, runner.names_now))
    for places in without_ids():
        names = {tests.keys[place]: tests.names_at(place) for place in places}
        learn(places, identities.add_tests(tx, project_id, names, source.at))
    if places := [place for place in tests.volatile if ids[place] == NO_ID]:
        found, settled = ids_of_volatile_names(
            tx, source, tests, places, cached={tests.keys[at] for at in cached.tests}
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
        keys_by_test = {test: key for key, tests in family.items() for test in tests}
        counted: dict[str, list[_NameCounts]] = {key: [] for key in family}
        for attempts in _newest_first(tx, project.id, list(keys_by_test)) if family else ():
            for key, counts in _counts_by_name(attempts, keys_by_test).items():
                counted[key].append(counts)
            if all(len(each) >= _UPLOADS_COMPARED for each in counted.values()):
                break
    return {key: _usual_count(each[:_UPLOADS_COMPARED]) for key, each in counted.items() if each}


class _NameCounts(NamedTuple):
    """How many tests and attempts of one name an upload held."""

    tests: int
    attempts: int
    passed: bool
    failed: bool


def _counts_by_name(attempts: Attempts, keys_by_test: Mapping[int, str]) -> dict[str, _NameCounts]:
    found = defaultdict(list)
    for test, outcome in zip(attempts.test.tolist(), attempts.outcome.tolist(), strict=True):
        found[keys_by_test[test]].append((test, outcome))
    counted = {}
    for key, pairs in found.items():
        tests, outcomes = map(set, zip(*pairs, strict=True))
        counted[key] = _NameCounts(
            len(tests), len(pairs), Outcome.PASSED in outcomes, Outcome.FAILED in outcomes
        )
    return counted


def _usual_count(newest_first: Sequence[_NameCounts]) -> int:
    """How many tests share the name, by recent runs. A stored namesake may be a misread retry."""
    latest = newest_first[:_ALIKE_IN_A_ROW]
    if len(latest) > 1 and all(
        each.passed and each.failed and each.attempts == latest[0].attempts for each in latest
    ):
        return latest[0].attempts  # the same "retry" in every run is a second test
    green = [each.tests for each in newest_first if not each.failed]
    return median_high(green) if green else latest[0].tests


def _newest_first(tx: Transaction, project_id: int, tests: Sequence[int]) -> Iterator[Attempts]:
    for batch in batches(uploads.latest_upload_ids(tx, project_id, _UPLOADS_SEARCHED), _PACKS_AT_ONCE):
        for _, attempts in reversed(list(uploads.load_attempts_of(tx, batch, tests))):
            yield attempts
