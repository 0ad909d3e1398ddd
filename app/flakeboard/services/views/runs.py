"""A run with what the analysis made of it, for its page."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from flakeboard.domain.analysis.result import Outage, Overview
from flakeboard.domain.findings import Verdict
from flakeboard.domain.history import NO_ID, Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Run, Test
from flakeboard.services.backend import Backend
from flakeboard.services.views.failure_groups import FailureGroup, group_failures, with_tests
from flakeboard.store import analyses
from flakeboard.store.database import Transaction
from flakeboard.store.results import runs, tests, uploads
from flakeboard.store.results.failure_groups import FailureScope, count_signatures, count_verdicts


@dataclass(frozen=True, slots=True)
class RunSummary:
    run: Run
    outages: dict[int, Outage]  # by upload

    @property
    def seconds(self) -> float | None:
        known = [
            stored.contents.seconds for stored in self.run.uploads if stored.contents.seconds is not None
        ]
        return sum(known) if known else None

    @property
    def failures_outside_outages(self) -> int:
        others = (stored for stored in self.run.uploads if stored.upload.id not in self.outages)
        return sum(stored.contents.attempts.failed for stored in others)

    @property
    def job_links(self) -> set[str]:
        return {stored.upload.origin.url for stored in self.run.uploads if stored.upload.origin.url}


@dataclass(frozen=True, slots=True)
class RunReport:
    summary: RunSummary
    test: Test | None  # whose failures were asked for
    failures: list[FailureGroup]  # those of outages last
    signatures: int
    verdicts: dict[Verdict, int]  # of the tests that failed outside outages
    failed_job: Upload | None

    @property
    def warnings(self) -> list[str]:
        """Once each, however many shards gave it."""
        return list(dict.fromkeys(w for stored in self.summary.run.uploads for w in stored.contents.warnings))


@dataclass(frozen=True, slots=True)
class Skip:
    test: int
    names: TestName
    upload: Upload
    variant: str


def report_run(
    backend: Backend, project: Project, run_id: int, failed_test: int | None, limit: int, offset: int
) -> RunReport:
    with backend.database.read() as tx:
        overview = analyses.last_analysis(tx, project.id).overview
        summary = summarise_run(runs.get_run(tx, project.id, run_id), overview)
        test, ids = with_earlier_ids(tx, project, failed_test)
        scope = FailureScope(project.id, run=run_id, tests=ids)
        others = {stored.upload.id for stored in summary.run.uploads} - summary.outages.keys()
        groups = group_failures(tx, scope, limit, offset, preferred=others if summary.outages else ())
        return RunReport(
            summary=summary,
            test=test,
            failures=with_tests(tx, project, groups, scope),
            signatures=count_signatures(tx, scope),
            verdicts=count_verdicts(tx, replace(scope, without_uploads=list(summary.outages))),
            failed_job=groups[0].upload if test and groups else _failed_job(tx, summary),
        )


def list_skips(
    backend: Backend, project: Project, run_id: int, limit: int, offset: int
) -> tuple[Run, list[Skip]]:
    """One for each skipped attempt, in the order of the reports."""
    with backend.database.read() as tx:
        run = runs.get_run(tx, project.id, run_id)
        skipping = {
            stored.upload.id: stored.upload for stored in run.uploads if stored.contents.attempts.skipped
        }
        every = (
            (
                skipping[upload],
                int(attempts.test[at]),
                NO_ID if attempts.variant is None else attempts.variant[at],
            )
            for upload, attempts in uploads.load_attempts(tx, skipping)
            for at in np.flatnonzero(attempts.outcome == Outcome.SKIPPED)
        )
        shown = list(islice(every, offset, offset + limit))
        names = tests.get_names(tx, {test for _, test, _ in shown})
    return run, [Skip(test, names[test], upload, upload.variant_name(inner)) for upload, test, inner in shown]


def with_earlier_ids(
    tx: Transaction, project: Project, test_id: int | None
) -> tuple[Test | None, tuple[int, ...]]:
    if test_id is None:
        return None, ()
    joins = tests.joins(tx, project.id)
    test = tests.get_test(tx, project.id, joins.survivor(test_id))
    return test, tuple(joins.ids_of(test.id))


def summarise_run(run: Run, overview: Overview) -> RunSummary:
    return RunSummary(run, {outage.upload: outage for outage in overview.outages if outage.run == run.id})


def _failed_job(tx: Transaction, summary: RunSummary) -> Upload | None:
    """Prefers a job that ended red to one that passed on retry, and then one without an outage."""
    failing = {
        stored.upload.id: stored.upload
        for stored in summary.run.uploads
        if stored.contents.attempts.failed and stored.upload.origin.url and len(summary.job_links) > 1
    }
    ranked = (
        (
            np.count_nonzero(attempts.outcome == Outcome.FAILED) <= np.count_nonzero(attempts.retry),
            upload in summary.outages,
            upload,
        )
        for upload, attempts in uploads.load_attempts(tx, failing)
    )
    return failing[min(ranked)[-1]] if failing else None
