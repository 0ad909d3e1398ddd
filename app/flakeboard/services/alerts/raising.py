"""Puts alerts in the outbox, in the same transaction as the change that raises them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from flakeboard import __version__
from flakeboard.domain.alerts.alert import Alert, Topic
from flakeboard.domain.alerts.triggers import (
    VerdictAlerts,
    case_alerts,
    classify_uploads,
    expiry_warning,
    needs_warning,
)
from flakeboard.domain.cases.case import Case, Change
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.findings import Verdict
from flakeboard.domain.projects import Project
from flakeboard.domain.quarantine.record import Quarantine
from flakeboard.domain.records import Occurrence
from flakeboard.services.backend import Backend
from flakeboard.store.alerts import destinations, outbox
from flakeboard.store.database import Transaction
from flakeboard.store.results import failure_groups, tests
from flakeboard.store.triage import cases, owners, quarantines


def announce_pass(
    tx: Transaction,
    project: Project,
    context: CaseContext,
    before: Mapping[int, Case],
    changes: Sequence[Change],
) -> None:
    """Findings are marked even with no destination, or the first one added would get all old alerts."""
    if not context.history.uploads:
        return
    basis = f"{__version__} {project.window_days} {project.default_branch or ''}"
    arrivals = classify_uploads(
        outbox.find_cursor(tx, project.id), context.history.uploads, basis, context.now
    )
    outbox.save_cursor(tx, project.id, arrivals.cursor)

    joins = tests.joins(tx, project.id)

    def known(topic: Topic) -> dict[int, datetime]:
        noted = outbox.already_alerted(tx, project.id, topic)
        return {joins.survivor(test): noted[test] for test in sorted(noted, key=noted.__getitem__)}

    def message_of(occurrence: Occurrence) -> str | None:
        return failure_groups.messages(tx, [occurrence]).get(occurrence)

    owned = owners.owners_by_test(tx, context.analysis.assessments)
    news = VerdictAlerts(context, arrivals, owned, known(Topic.FLAKY), known(Topic.BROKEN), message_of)
    outbox.mark_alerted(tx, project.id, Topic.FLAKY, news.to_remember(Verdict.FLAKY))
    outbox.mark_alerted(tx, project.id, Topic.BROKEN, news.to_remember(Verdict.BROKEN))
    if arrivals.only_imports:
        return
    current = list({**before, **{change.case.id: change.case for change in changes}}.values())
    found = [*news.newly_broken(current), *news.new_flakes(current), *case_alerts(changes, before)]
    _queue(tx, project.id, found)


def announce_edits(
    tx: Transaction, project: Project, changes: Iterable[Change], before: Mapping[int, Case]
) -> None:
    _queue(tx, project.id, list(case_alerts(changes, before)))


def announce_expiries(backend: Backend, project: Project) -> None:
    now = backend.now()
    with backend.database.read() as tx:
        if not _expiring(tx, project, now):
            return
    with backend.write(project) as tx:
        joins = tests.joins(tx, project.id)
        due = [(each, joins.survivor(each.test)) for each in _expiring(tx, project, now)]
        ids = [test for _, test in due]
        names, owned = tests.get_names(tx, ids), owners.owners_by_test(tx, ids)
        case_of = cases.case_ids_by_test(tx, project.id, ids)
        warnings = [
            expiry_warning(each, (test, names[test]), owned.get(test, ()), case_of.get(test), now)
            for each, test in due
        ]
        _queue(tx, project.id, warnings)
        outbox.mark_alerted(tx, project.id, Topic.EXPIRING, {each.id: each.expires_at for each, _ in due})


def _expiring(tx: Transaction, project: Project, now: datetime) -> list[Quarantine]:
    warned = outbox.already_alerted(tx, project.id, Topic.EXPIRING)
    active = quarantines.active_quarantines(tx, project.id, now)
    return [each for each in active if needs_warning(each, warned.get(each.id), now)]


def _queue(tx: Transaction, project_id: int, alerts: Sequence[Alert]) -> None:
    if alerts:
        listed = destinations.list_destinations(tx, project_id)
        outbox.add_alerts(tx, ((to.id, alert) for to in listed for alert in alerts if to.wants(alert)))
