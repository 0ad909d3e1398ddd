"""A project's data as rows. Each batch is a transaction of its own, so a slow download holds nothing open."""

from collections.abc import Iterator, Mapping
from math import isnan

from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT, Attempts, Integers, Upload, distinct_ids
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest
from flakeboard.services.backend import Backend
from flakeboard.services.tests import list_tests
from flakeboard.store.results import tests, texts, upload_lists, uploads
from flakeboard.store.results.tests import TestFilter, TestOrder

TESTS_AT_ONCE = 2000

TEST_COLUMNS = (
    *("id", "suite", "classname", "name", "file", "verdict", "reason"),
    *("flake_rate", "flake_rate_low", "flake_rate_high"),
    *("ci_passed", "ci_failed", "ci_skipped", "local_passed", "local_failed", "local_skipped"),
    *("red_runs", "retries", "seconds_lost", "divergences", "clues", "hazards", "case", "owners"),
    "recent_rate",
)
ATTEMPT_COLUMNS = (
    *("run", "upload", "env", "started_at", "received_at", "commit", "dirty", "branch", "host", "variant"),
    *("test", "suite", "classname", "name", "retry", "outcome", "seconds", "assertions"),
    "signature_text",
)

Row = tuple[object, ...]


def export_tests(backend: Backend, project: Project) -> Iterator[Row]:
    offset = 0
    while batch := list_tests(backend, project, TestFilter(), TestOrder.ID, TESTS_AT_ONCE, offset):
        yield from map(_test_row, batch)
        offset += len(batch)


def export_attempts(backend: Backend, project: Project) -> Iterator[Row]:
    """Every stored attempt, inside the window or not: by arrival, then in the order of its report."""
    with backend.database.read() as tx:
        upload_ids = upload_lists.all_upload_ids(tx, project.id)
        joins = tests.joins(tx, project.id)
    names: dict[int, TestName] = {}
    for upload_id in upload_ids:
        with backend.database.read() as tx:
            stored = uploads.get_uploads(tx, [upload_id]).get(upload_id)
            if stored is None:
                continue  # deleted during the download
            attempts = joins.apply(dict(uploads.load_attempts(tx, [upload_id]))[upload_id])
            unnamed = [test for test in distinct_ids(attempts.test) if test not in names]
            names |= tests.get_names(tx, unnamed)
            signatures = texts.signature_texts(tx, distinct_ids(attempts.signature))
        yield from _attempt_rows(stored.upload, attempts, names, signatures)


def _test_row(test: AssessedTest) -> Row:
    names, said, rate = test.names, test.assessment, test.assessment.flake_rate
    return (
        *(test.id, names.suite, names.classname, names.name, names.file, said.verdict, said.reason),
        *((rate.value, rate.low, rate.high) if rate else (None, None, None)),
        *(count for side in (test.ci, test.local) for count in (side.passed, side.failed, side.skipped)),
        *(said.impact.red_runs, said.impact.retries, said.impact.seconds_lost),
        " ".join(f"{divergence.kind}:{divergence.side}" for divergence in said.divergences),
        " ".join(clue.kind for clue in said.clues),
        " ".join(dict.fromkeys(hazard.kind for hazard in said.hazards)),
        test.case,
        " ".join(test.owners),
        said.recent_rate and said.recent_rate.value,
    )


def _attempt_rows(
    upload: Upload, attempts: Attempts, names: Mapping[int, TestName], signatures: Mapping[int, str]
) -> Iterator[Row]:
    def column(values: Integers | None, missing: int) -> list[int]:
        return [missing] * len(attempts) if values is None else list(values.tolist())

    origin = upload.origin
    times = (moment and moment.isoformat() for moment in (origin.started_at, upload.received_at))
    shared = (
        upload.run,
        upload.id,
        origin.env,
        *times,
        origin.commit,
        origin.dirty,
        origin.branch,
        origin.host,
    )
    variants = [upload.variant_name(inner) or None for inner in range(len(upload.inner_variants) + 1)]
    outcomes = [outcome.name.lower() for outcome in Outcome]
    for test, retry, outcome, seconds, variant, assertions, signature in zip(
        attempts.test.tolist(),
        attempts.retry.tolist(),
        attempts.outcome.tolist(),
        attempts.seconds.tolist(),
        column(attempts.variant, NO_ID),
        column(attempts.assertions, UNKNOWN_COUNT),
        column(attempts.signature, NO_ID),
        strict=True,
    ):
        named = names[test]
        yield (
            *shared,
            *(variants[variant], test, named.suite, named.classname, named.name, retry, outcomes[outcome]),
            None if isnan(seconds) else float(f"{seconds:.7g}"),  # the digits that single precision holds
            None if assertions == UNKNOWN_COUNT else assertions,
            signatures.get(signature),
        )
