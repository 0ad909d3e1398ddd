"""Finding or opening the case for a test, inside a caller's transaction."""

from flakeboard.domain.cases.case import Case, Resolution, Stage
from flakeboard.domain.cases.change import Act
from flakeboard.domain.cases.fields import FieldError
from flakeboard.domain.cases.members import CaseFinding, FindingKind, Member, findings_of
from flakeboard.domain.cases.membership import opened
from flakeboard.domain.cases.summary import headline
from flakeboard.domain.findings import Assessment, Verdict
from flakeboard.domain.projects import Project
from flakeboard.store import assessments, cases, tests
from flakeboard.store.database import Transaction


def case_for(
    tx: Transaction, project: Project, test_id: int, kind: FindingKind | None, resource: str | None, act: Act
) -> tuple[Case, bool]:
    """The case that holds this finding, and whether it is new. With no kind, its most pressing finding.

    A dismissed case is still the place for its finding. One that ended in a fix is finished.
    """
    test = tests.get_test(tx, project.id, tests.joins(tx, project.id).survivor(test_id))
    assessment = assessments.get_assessments(tx, [test.id]).get(test.id) or Assessment(Verdict.STABLE, "")
    member = Member(test.id, test.names, _finding(assessment, kind, resource))
    for case in cases.cases_of_test(tx, project.id, test.id):
        finished = case.stage is Stage.CLOSED and case.resolution in (Resolution.FIXED, Resolution.HARDENED)
        if not finished and any(each.key == member.key for each in case.members):
            return case, False
    why = f"Opened by hand. {headline(member, assessment)}".strip()
    change = opened(cases.next_case_id(tx, project.id), [member], why, act)
    cases.save_changes(tx, project.id, [change], {})
    return change.case, True


def _finding(assessment: Assessment, kind: FindingKind | None, resource: str | None) -> CaseFinding:
    found = findings_of(assessment)
    for finding in found:
        if kind in (None, finding.kind) and resource in (None, finding.resource):
            return finding
    if resource is None and (kind is None or kind.about_failures):
        # Somebody may know of failures that were never uploaded.
        return next(
            (each for each in found if each.kind.about_failures), CaseFinding(kind or FindingKind.FLAKY)
        )
    has = ", ".join(f"{each.kind} {each.resource or ''}".strip() for each in found) or "none"
    raise FieldError(
        f"The test has no such finding. Choose one of its own ({has}), or leave `kind` out.", "kind"
    )
