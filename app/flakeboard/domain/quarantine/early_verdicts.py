"""What the gate needs of a pass: the outages, and the verdicts of the tests that have just failed.

Most uploads show nothing new, and then these give the answer that the whole pass would give.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from flakeboard.domain.analysis.arrays import any_in_group, unique
from flakeboard.domain.analysis.project import AnalysisPass
from flakeboard.domain.analysis.result import Outage
from flakeboard.domain.cases.case import Case
from flakeboard.domain.findings import Assessment, Divergence, Hazard, Verdict
from flakeboard.domain.quarantine.this_change import is_merged
from flakeboard.domain.records import Finding, findings_in
from flakeboard.domain.renames.joins import Joins


@dataclass(frozen=True, slots=True)
class EarlyVerdicts:
    after_upload: int  # they hold for every later one that the pass has read
    default_branch: str | None
    outages: tuple[Outage, ...]
    assessments: Mapping[int, Assessment]


def early_verdicts(
    begun: AnalysisPass,
    hazards: Mapping[int, tuple[Hazard, ...]],
    after_upload: int,
    known: Iterable[Finding],
    cases: Iterable[Case],
) -> EarlyVerdicts | None:
    """None if a case might change: a finding is not in `known`, or a test with a claimed fix failed."""
    timeline, failures = begun.timeline, begun.timeline.failures
    # A re-run that passes proves a flake too.
    on_same_code = any_in_group(timeline.lineage.code, timeline.facts["id"] > after_upload)
    tests = unique(failures.test[on_same_code[failures.upload]])
    joins = Joins(timeline.history.successors)
    claimed = {joins.survivor(test) for case in cases if case.claimed_at for test in case.tests}
    if not claimed.isdisjoint(tests.tolist()):
        return None

    assessments, hollow = begun.verdicts(tests), begun.hollow_passes()
    green_but_wrong = {
        test: Assessment(Verdict.STABLE, "", divergences=hollow.get(test, ()), hazards=hazards.get(test, ()))
        for test in hollow.keys() | hazards.keys()
    }
    found = {each.key for its in (assessments, green_but_wrong) for each in findings_in(its)}
    if not found <= {each.key for each in known}:
        return None
    shown: list[tuple[Divergence | Hazard, ...]] = [*hollow.values(), *hazards.values()]
    if _may_be_introduced({each.uploads for its in shown for each in its}, begun, after_upload):
        return None
    return EarlyVerdicts(after_upload, timeline.default_branch, begun.outages, assessments)


def _may_be_introduced(
    uploads_of_findings: Collection[tuple[int, ...]], begun: AnalysisPass, after_upload: int
) -> bool:
    """Whether a new upload shows something that no merged code had shown before."""
    recent = [uploads for uploads in uploads_of_findings if max(uploads, default=0) > after_upload]
    wanted = {each for uploads in recent for each in uploads if each <= after_upload}
    branch = begun.timeline.default_branch
    merged = {up.id for up in begun.timeline.uploads if up.id in wanted and is_merged(up.origin, branch)}
    return any(map(merged.isdisjoint, recent))
