"""Gives the failures that an earlier release stored this release's signatures."""

import logging
from collections import defaultdict
from dataclasses import replace

from flakeboard.domain.cases.case import Change
from flakeboard.domain.cases.verification.ancestry import CommitGraph
from flakeboard.domain.failures.credentials import mask_together
from flakeboard.domain.failures.remasking import Remasked, remasked_case, remasked_quarantine
from flakeboard.domain.failures.signatures import signature_of
from flakeboard.domain.parsed_reports import Failure, Outcome
from flakeboard.domain.quarantine.record import Quarantine, Signature
from flakeboard.domain.quarantine.terms import uploads_of_the_flake
from flakeboard.domain.retention import cited_signatures
from flakeboard.store import analyses, assessments, projects
from flakeboard.store.database import Transaction
from flakeboard.store.results import remasking, removal, tests, texts, uploads
from flakeboard.store.triage import cases, quarantines

log = logging.getLogger(__name__)


def remask_signatures(tx: Transaction) -> None:
    """Call it after the migrations, in their transaction. It does nothing where all is up to date."""
    for project_id in remasking.outdated_projects(tx):
        project = projects.lock_project(tx, project_id)
        log.warning("Updating the signatures of %s. This happens once, and may take a while.", project.name)
        _remask_project(tx, project_id)


def _remask_project(tx: Transaction, project_id: int) -> None:
    joins = tests.joins(tx, project_id)
    by_test: dict[int, list[Remasked]] = defaultdict(list)
    for test, failure in _remask_failures(tx, project_id):
        by_test[joins.survivor(test)].append(failure)

    stored = {case.id: case for case in cases.all_cases(tx, project_id)}
    changed = [remasked_case(case, lambda test: by_test[joins.survivor(test)]) for case in stored.values()]
    cases.save_changes(tx, project_id, [Change(case) for case in changed], stored)

    default_branch = analyses.last_analysis(tx, project_id).overview.default_branch
    every_name = [each for test in by_test for each in joins.ids_of(test)]
    for quarantine in quarantines.quarantines_of_tests(tx, project_id, every_name):
        test = joins.survivor(quarantine.test)
        failures, failed_in = by_test[test], {failure.upload for failure in by_test[test]}
        preferred = _uploads_it_was_set_for(tx, quarantine, joins.ids_of(test), failed_in, default_branch)
        quarantines.save_quarantine(tx, remasked_quarantine(quarantine, failures, preferred))
        remasking.rewrite_rulings(tx, quarantine.id, ((one.upload, one.old.id, one.new) for one in failures))

    removal.delete_unused_texts(tx, project_id, kept_signatures=cited_signatures(changed))
    remasking.mark_remasked(tx, project_id)
    projects.start_generation(tx, project_id)  # an analysis under way holds the old signatures
    projects.mark_stale(tx, project_id)


def _remask_failures(tx: Transaction, project_id: int) -> list[tuple[int, Remasked]]:
    """Credentials are masked anew too, or a stored failure could read otherwise than its next repeat."""
    done = []
    for batch in remasking.outdated_failures(tx, project_id):
        cleaned = {said: _without_credentials(said) for said in {old.failure for old in batch}}
        signatures = {said: signature_of(clean) for said, clean in cleaned.items()}
        ids = texts.intern_signatures(tx, project_id, sorted(signatures.values()))
        changed = []
        for old in batch:
            text = signatures[old.failure]
            new = replace(old, signature=ids[text], signature_text=text, failure=cleaned[old.failure])
            if new != old:
                changed.append(new)
            before = Signature(old.signature, old.signature_text)
            done.append((old.test, Remasked(old.upload, before, Signature(new.signature, text))))
        remasking.rewrite_failures(tx, project_id, changed)
    return done


def _without_credentials(said: Failure) -> Failure:
    return Failure(said.type, *mask_together(said.message, said.text, said.output, said.passing_output))


def _uploads_it_was_set_for(
    tx: Transaction,
    quarantine: Quarantine,
    test_ids: list[int],
    failed_in: set[int],
    default_branch: str | None,
) -> list[set[int]]:
    """Those from before it was set; in which its test flaked; and that were nobody's change, or had a pass.

    The analysis alone will not do: it took a change's failure for the flake if the signatures were equal.
    """
    stored = [each.upload for each in uploads.get_uploads(tx, failed_in).values()]
    earlier = {upload.id for upload in stored if upload.received_at <= quarantine.set_at}
    assessed = assessments.get_assessments(tx, test_ids).values()
    flaked = {upload for assessment in assessed for upload in uploads_of_the_flake(assessment)}
    codebase = CommitGraph(stored, default_branch)
    merged = {each.id for each in stored if codebase.on_default_branch(each.origin) and not each.origin.dirty}
    attempts = uploads.load_attempts_of(tx, failed_in - merged, test_ids)
    passed = {upload for upload, its in attempts if (its.outcome == Outcome.PASSED).any()}
    return [earlier, flaked, merged | passed]
