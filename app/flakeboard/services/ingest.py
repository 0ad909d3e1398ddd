"""Takes in an upload: whole or not at all, and only once."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.cached import Cached, drop_cached
from flakeboard.domain.columns import attempt_columns, inner_variants
from flakeboard.domain.failures.signatures import signature_of
from flakeboard.domain.origin import Origin
from flakeboard.domain.parameters import MAX_TEXT, fingerprint, run_key
from flakeboard.domain.parsed_reports import Failure, Identities, Limits, Outcome, ParsedReports
from flakeboard.domain.projects import Project, check_project_name
from flakeboard.domain.records import Contents, Counts, StoredUpload
from flakeboard.domain.window import is_misdated
from flakeboard.domain.wording import describe_origin, plural
from flakeboard.junit.reader import read_reports
from flakeboard.services.backend import Backend
from flakeboard.services.identities import count_namesakes, ids_of_tests
from flakeboard.services.imports import find_counterpart
from flakeboard.settings import Settings
from flakeboard.store import projects
from flakeboard.store.database import Transaction
from flakeboard.store.results import cached, failures, runs, texts, uploads
from flakeboard.store.results.volatile_names import NameSource

_SIDE_AND_CODE = attrgetter("env", "branch", "commit")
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

    parsed: ParsedReports
    given: Origin
    fingerprint: bytes
    signatures: Mapping[Failure, str]
    received_at: datetime
    ended_at: datetime | None
    is_cached: bool
    warnings: Sequence[str]


@dataclass(frozen=True, slots=True)
class _NewResults:
    """What an arrival adds to its project. Its reports have lost the cached results by now."""

    origin: Origin
    at: datetime
    moves_window: bool
    contents: Contents
    cached: Cached


def ingest(
    backend: Backend,
    project_name: str,
    origin: Origin,
    sources: Iterable[tuple[str, BinaryIO]],
    *,
    dry_run: bool = False,
    strip_repeats: bool = False,
    ended_at: datetime | None = None,
    is_cached: bool = False,
    warnings: Sequence[str] = (),
) -> Ingested:
    """`ended_at` dates a run that has no other date, such as one that waited in a client's spool.

    With `is_cached`, the sender knows that this run wrote none of the reports.
    """
    check_project_name(project_name)
    with TemporaryDirectory(prefix="flakeboard-upload-") as folder:
        job = partial(
            _ingest,
            project_name=project_name,
            origin=origin,
            files=list(_saved(sources, Path(folder))),
            dry_run=dry_run,
            strip_repeats=strip_repeats,
            ended_at=ended_at,
            is_cached=is_cached,
            warnings=warnings,
        )
        ingested = backend.in_worker(job, topic=("upload", project_name))
    if not (dry_run or ingested.duplicate):
        backend.metrics.attempts_stored.inc(ingested.contents.attempts.total)
        backend.disk_full_at = None
    return ingested


def _saved(sources: Iterable[tuple[str, BinaryIO]], folder: Path) -> Iterator[tuple[str, Path]]:
    """Copies the sources to files that a worker process can open."""
    for number, (name, source) in enumerate(sources):
        source.seek(0)
        with (path := folder / str(number)).open("wb") as file:
            shutil.copyfileobj(source, file)
        yield name, path


def _opened(files: Iterable[tuple[str, Path]]) -> Iterator[tuple[str, BinaryIO]]:
    for name, path in files:
        with path.open("rb") as file:
            yield name, file


def _ingest(
    backend: Backend,
    project_name: str,
    origin: Origin,
    files: Iterable[tuple[str, Path]],
    *,
    dry_run: bool,
    strip_repeats: bool,
    ended_at: datetime | None,
    is_cached: bool,
    warnings: Sequence[str],
) -> Ingested:
    namesakes = partial(count_namesakes, backend, project_name)
    parsed = read_reports(
        _opened(files), limits_of(backend.settings), strip_repeats=strip_repeats, namesakes=namesakes
    )
    arrival = _Arrival(
        parsed,
        origin,
        fingerprint(parsed.digest, origin),
        signatures={failure: signature_of(failure) for failure in dict.fromkeys(parsed.failures.values())},
        received_at=backend.now(),
        ended_at=ended_at,
        is_cached=is_cached,
        warnings=(*warnings, *parsed.warnings),
    )
    if dry_run:
        with backend.database.read() as tx:
            found = projects.find_project(tx, project_name)
            if found and (earlier := _find_earlier(tx, found, arrival)):
                return Ingested(earlier.contents, True)
            return Ingested(_new_results(tx, found, arrival).contents)

    with backend.database.write() as tx:
        project = projects.ensure_project(tx, project_name, arrival.received_at)
        if earlier := _find_earlier(tx, project, arrival):
            return Ingested(earlier.contents, True, earlier.upload.id, earlier.upload.run)
        results = _new_results(tx, project, arrival)
        name_source = NameSource(project.id, results.at, parsed.digest, origin.commit, _job(results.origin))
        test_ids, learned = ids_of_tests(
            tx, name_source, parsed, results.cached, backend.test_ids.known(project)
        )
        # Free the names before packing: they are most of a large upload's memory.
        parsed.tests = Identities()
        stored = _store(tx, project, arrival, results, test_ids)
        projects.mark_stale(tx, project.id)
    backend.test_ids.remember(project, learned)
    return stored


def _find_earlier(tx: Transaction, project: Project, arrival: _Arrival) -> StoredUpload | None:
    same = uploads.find_by_fingerprint(tx, project.id, arrival.fingerprint)
    return same or find_counterpart(tx, project.id, arrival.given, arrival.parsed)


def limits_of(settings: Settings) -> Limits:
    return Limits(
        sent_bytes=settings.max_sent_bytes,
        expanded_bytes=settings.max_expanded_bytes,
        cases=settings.max_cases,
        files=settings.max_files,
        depth=settings.max_depth,
    )


def _new_results(tx: Transaction, project: Project | None, arrival: _Arrival) -> _NewResults:
    parsed, given, now = arrival.parsed, arrival.given, arrival.received_at
    seen = cached.seen_suites(tx, project.id, parsed.suites) if project else {}
    restored = drop_cached(parsed, seen, everything=arrival.is_cached)
    warnings = list(arrival.warnings)
    if project:
        warnings += () if arrival.is_cached else _resent_warnings(tx, project, arrival, set(seen.values()))
        given = runs.numbered_attempt(tx, project.id, given)
    if restored.failed:
        warnings.append(
            f"The cached results hold {plural(restored.failed, 'failed test')}. A cached failure does not "
            "count again, and the gate does not excuse it."
        )
    started_at = given.started_at or parsed.started_at or arrival.ended_at
    misdated = started_at is not None and is_misdated(started_at, now)
    if misdated:
        warnings.append(
            f"The run is dated {started_at:%Y-%m-%d}, in the future, so it is ordered by its arrival. "
            "Check that machine's clock."
        )
    host = given.host or parsed.host
    origin = replace(
        given,
        started_at=None if misdated else started_at,
        host=host and host[:MAX_TEXT],
        seed=given.seed or (parsed.seed and parsed.seed[:MAX_TEXT]),
    )
    # A clock that is a little ahead must not move the window either.
    at = min(origin.started_at or now, now)
    if project:
        warnings += _too_old_warnings(tx, project, origin, at)
    is_timed = any(seconds is not None for seconds in parsed.seconds)
    contents = Contents(
        tests=len(parsed.tests),
        attempts=Counts(*(parsed.outcome.count(outcome) for outcome in Outcome)),
        seconds=round(sum(filter(None, parsed.seconds), 0.0), 6) if is_timed else None,
        files=parsed.files,
        file_names=tuple(parsed.file_names),
        producers=parsed.producers,
        warnings=tuple(warnings),
        cached=len(restored.tests),
        cached_failures=restored.failed,
    )
    # Old files that are sent again must not push their own first upload out of the window.
    moves_window = not misdated and bool(parsed.test or not restored.tests)
    return _NewResults(origin, at, moves_window, contents, restored)


def _resent_warnings(
    tx: Transaction, project: Project, arrival: _Arrival, holders: set[int]
) -> Iterator[str]:
    """Warns if these files are already stored: the sender probably meant to correct that upload."""
    parsed = arrival.parsed
    if not parsed.test and len(holders) == 1:
        earlier = uploads.get_upload(tx, project.id, holders.pop()).upload
        effect = "so they do not count again"
    elif holders or not any(parsed.seconds):  # without durations, real runs often write the same bytes
        return
    elif same_files := cached.first_with_content(tx, project.id, parsed):
        earlier = uploads.get_upload(tx, project.id, same_files).upload
        effect = "but they hold no time stamp to prove it, so they count again unless this run is deleted"
        if _SIDE_AND_CODE(earlier.origin) == _SIDE_AND_CODE(arrival.given):
            return
    else:
        return
    yield (
        f"These results are already stored in run {earlier.run} as upload {earlier.id} "
        f"({describe_origin(earlier.origin)}), {effect}. If that is not where they ran, choose Correct on "
        "that run's page."
    )


def _too_old_warnings(tx: Transaction, project: Project, origin: Origin, at: datetime) -> Iterator[str]:
    end = runs.window_end(tx, project.id)
    if end and runs.start_with(tx, project.id, run_key(origin), at) < end - timedelta(
        days=project.window_days
    ):
        yield (
            f"The run is dated {at:%Y-%m-%d}, more than {project.window_days:,} days before the newest. "
            "It is stored, but it is older than the window, so no verdict counts it. To count it, widen the "
            "window in the project's settings."
        )


def _job(origin: Origin) -> bytes | None:
    key = run_key(origin)
    return key and hashlib.sha256(key + (origin.variant or "").encode()).digest()[:16]


def _store(
    tx: Transaction, project: Project, arrival: _Arrival, results: _NewResults, test_ids: NDArray[np.int32]
) -> Ingested:
    parsed, origin, project_id = arrival.parsed, results.origin, project.id
    signature_ids = texts.intern_signatures(
        tx, project_id, map(arrival.signatures.__getitem__, parsed.failures.values())
    )
    observation_ids = texts.intern_observations(tx, project_id, parsed.observed.values())
    attempts = attempt_columns(
        parsed,
        test_ids,
        signatures={
            failure: signature_ids[arrival.signatures[failure]] for failure in parsed.failures.values()
        },
        observations=observation_ids,
    )
    run_id = runs.join_run(
        tx, project_id, run_key(origin), origin.env, results.at, misdated=not results.moves_window
    )
    contents = results.contents
    if (
        origin.run
        and len(attempts)
        and uploads.run_has_same_tests(tx, run_id, origin.variant, attempts, contents.tests)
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
        cached=test_ids[list(results.cached.tests)],
        inner_variants=inner_variants(parsed),
        in_order=parsed.in_order,
        probe=parsed.probe,
    )
    cached.add_digests(tx, project_id, upload_id, parsed)
    failures.add_failures(tx, project_id, upload_id, attempts, parsed.failures)
    return Ingested(contents, False, upload_id, run_id)
