"""Failures grouped by signature, each group with one failure to read and the tests that share it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.failures.causes import suggested_cause
from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.findings import Cause
from flakeboard.domain.history import Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.projects import Project
from flakeboard.domain.records import AssessedTest, FailedAttempt, Occurrence
from flakeboard.services.backend import Backend
from flakeboard.services.tests import assessed_by_id
from flakeboard.store import analyses
from flakeboard.store.analyses import LastAnalysis
from flakeboard.store.database import Transaction
from flakeboard.store.results import failure_groups, tests, uploads
from flakeboard.store.results.failure_groups import FailureScope, SignatureCount

TESTS_NAMED = 8


@dataclass(frozen=True, slots=True)
class FailureGroup:
    count: SignatureCount
    example: FailedAttempt
    example_names: TestName
    upload: Upload  # the example's
    tests: Sequence[AssessedTest] = ()
    more_tests: int = 0

    @property
    def suggested_cause(self) -> Cause | None:
        return suggested_cause(self.message, self.example_names.name)

    @property
    def message(self) -> str:
        return message_of(self.example.failure) or self.example.signature_text


@dataclass(frozen=True, slots=True)
class SignatureReport:
    group: FailureGroup
    tests: list[AssessedTest]


def recent_failures(project: Project, analysis: LastAnalysis) -> FailureScope:
    """Those in the window, but for outages."""
    outages = [outage.upload for outage in analysis.overview.outages]
    return FailureScope(
        project.id, analysis.window.start if analysis.window else None, without_uploads=outages
    )


def group_failures(
    tx: Transaction, scope: FailureScope, limit: int, offset: int = 0, preferred: Collection[int] = ()
) -> list[FailureGroup]:
    """Groups and examples from the `preferred` uploads come first."""
    counts = failure_groups.count_by_signature(tx, scope, limit, offset, preferred)
    if not counts:
        return []
    scope = replace(scope, signatures=[count.signature for count in counts])
    if not preferred:  # then each example is its group's latest failure, and older ones need no ranking
        scope = replace(scope, since=min(count.last_at for count in counts))
    examples = failure_groups.examples(tx, scope, preferred)
    stored = uploads.get_uploads(tx, {example.upload for example in examples.values()})
    names = tests.get_names(tx, {example.test for example in examples.values()})
    pairs = ((count, examples[count.signature]) for count in counts)
    return [FailureGroup(count, one, names[one.test], stored[one.upload].upload) for count, one in pairs]


def with_tests(
    tx: Transaction, project: Project, groups: Sequence[FailureGroup], scope: FailureScope
) -> list[FailureGroup]:
    """Add to each group the tests that failed its way within `scope`."""
    if not groups:
        return []
    scope = replace(scope, signatures=[group.count.signature for group in groups])
    sharing = failure_groups.tests_by_signature(tx, scope, TESTS_NAMED)
    assessed = assessed_by_id(tx, project, (test for ids, _ in sharing.values() for test in ids))
    completed = []
    for group in groups:
        ids, total = sharing.get(group.count.signature, ([], 0))
        completed.append(replace(group, tests=[assessed[test] for test in ids], more_tests=total - len(ids)))
    return completed


def messages_of(backend: Backend, occurrences: Collection[Occurrence]) -> dict[Occurrence, str]:
    with backend.database.read() as tx:
        return failure_groups.messages(tx, occurrences)


def report_signature(
    backend: Backend,
    project: Project,
    signature: int,
    run: int | None,
    limit: int,
    offset: int,
    *,
    recent: bool,
) -> SignatureReport:
    with backend.database.read() as tx:
        scope = (
            recent_failures(project, analyses.last_analysis(tx, project.id))
            if recent
            else FailureScope(project.id)
        )
        scope = replace(scope, run=run, signatures=[signature])
        groups = group_failures(tx, scope, limit=1)
        if not groups:
            raise NotFoundError(
                f"No failure here has the signature {signature}. Look it up on a test's page."
            )
        ids, _ = failure_groups.tests_by_signature(tx, scope, offset + limit)[signature]
        return SignatureReport(groups[0], list(assessed_by_id(tx, project, ids[offset:]).values()))
