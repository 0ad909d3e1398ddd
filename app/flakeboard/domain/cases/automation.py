"""The automatic changes to a project's cases after a pass of the analysis."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from flakeboard.domain.cases.case import (
    DISMISSALS,
    Authorship,
    Case,
    Change,
    EventKind,
    Resolution,
    Stage,
    open_at,
    revised,
)
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.editing import furthest_stage
from flakeboard.domain.cases.grouping import (
    connected,
    follow_resources,
    loose_ties_of,
    loose_ties_of_case,
    stray_tests,
    ties_of,
    ties_of_case,
)
from flakeboard.domain.cases.members import (
    FAILURES,
    OPEN_BY_THEMSELVES,
    CaseFinding,
    FindingKind,
    Member,
    findings_of,
)
from flakeboard.domain.cases.merging import follow_renames, joined, merge, opened, split
from flakeboard.domain.cases.summary import headline, last_seen, summarised
from flakeboard.domain.cases.verification.baseline import with_saved_baselines
from flakeboard.domain.cases.verification.observations import (
    FindingObservation,
    FindingState,
    observe_finding,
)
from flakeboard.domain.cases.verification.progress import verify_fix
from flakeboard.domain.findings import Share, Verdict
from flakeboard.domain.hazards.resources import matches
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.significance import chance_of_so_few
from flakeboard.domain.wording import plural

FEWEST_FAILURES = 3
TIMES_WORSE = 2
# Strict, because the test is repeated after every run.
CHANCE_OF_BAD_LUCK = 0.001
# The latest runs are also checked by themselves, so that a long quiet period cannot hide a rise.
RECENT_RUNS = 30

_ALLOWED = "The project's allow-list covers this resource."


class _PendingCases:
    """The cases as they change during one pass."""

    def __init__(self, cases: Iterable[Case], next_id: int, context: CaseContext) -> None:
        self.changes = {case.id: Change(case) for case in cases}
        self.next_id = next_id
        self.context = context
        self.by = Authorship(context.now, automatic=True)

    @property
    def cases(self) -> list[Case]:
        return [change.case for change in self.changes.values() if change.case.duplicate_of is None]

    def apply(self, change: Change) -> Case:
        earlier = self.changes.get(change.case.id)
        self.changes[change.case.id] = earlier.then(change) if earlier else change
        return change.case

    def open(self, members: Sequence[Member], why: str) -> None:
        self.apply(opened(self.next_id, members, why, self.by))
        self.next_id += 1


def update_cases(cases: Sequence[Case], next_id: int, context: CaseContext) -> list[Change]:
    """Opens, groups, verifies, reopens and hides cases. Returns only the cases that changed."""
    renamed = (follow_renames(case, context.joins.survivor, context.history.names) for case in cases)
    pending = _PendingCases((follow_resources(case, context) for case in renamed), next_id, context)
    _split_off_strays(pending)
    _group(pending, _without_a_case(pending))

    novel: list[FindingObservation] = []
    for case in [pending.apply(apply_allow_list(each, context)) for each in pending.cases]:
        if case.resolution in DISMISSALS:
            pending.apply(reopen_if_worse(case, context))
        else:
            followed = verify_fix(case, context)
            pending.apply(followed.change)
            novel += followed.novel
    if newcomers := _failing_anew(pending, novel):
        _group(pending, newcomers)

    before = {case.id: case for case in cases}
    for case in pending.cases:
        was = before.get(case.id)
        stays_closed = case.stage is Stage.CLOSED and was is not None and was.stage is Stage.CLOSED
        if not stays_closed or case.summary.outdated:
            pending.apply(Change(with_saved_baselines(summarised(case, context), was, context)))
    return [change for change in pending.changes.values() if change.case != before.get(change.case.id)]


def _without_a_case(pending: _PendingCases) -> list[Member]:
    taken = defaultdict(list)
    for case in pending.cases:
        for member in case.members:
            taken[member.test].append(member.finding)
    found = []
    for test, assessment in sorted(pending.context.analysis.assessments.items()):
        if assessment.verdict is Verdict.STABLE and not (assessment.divergences or assessment.hazards):
            continue  # as are the thousands that an outage hit
        for finding in findings_of(assessment):
            if finding.kind in OPEN_BY_THEMSELVES and not any(
                each.topic == finding.topic or each.covers(finding.kind, finding.resource)
                for each in taken[test]
            ):
                taken[test].append(finding)
                found.append((test, finding))
    history = pending.context.history
    history.fetch_names(test for test, _ in found)
    return [Member(test, history.names[test], finding) for test, finding in found]


def _failing_anew(pending: _PendingCases, novel: Sequence[FindingObservation]) -> list[Member]:
    """Tests that are flaky, since their fix, in a way that none of their cases is about."""
    cases_of = defaultdict(list)
    for case in pending.cases if novel else ():
        for member in case.members:
            if member.finding.topic == FAILURES:
                cases_of[member.test].append(case)
    by_test: dict[int, dict[int, FindingObservation]] = defaultdict(dict)
    for each in novel:
        by_test[each.test][each.execution.upload.id] = each

    found = []
    for test, observations in sorted(by_test.items()):
        verifications = [case.verification for case in cases_of[test] if case.verification]
        if (
            len(verifications) < len(cases_of[test])
            or pending.context.assessment(test).verdict is not Verdict.FLAKY
        ):
            continue
        known = {signature for each in verifications for signature in each.signatures}
        new = [each.execution for each in observations.values() if known.isdisjoint(each.signatures)]
        # The verdict may rest on the old failures alone, and one new failure may be a plain regression.
        if len(new) > 1 or any(execution.last is Outcome.PASSED for execution in new):
            name = pending.context.history.names[test]
            found.append(Member(test, name, CaseFinding(FindingKind.FLAKY), tuple(sorted(known))))
    return found


def _split_off_strays(pending: _PendingCases) -> None:
    for stored in pending.cases:
        case = stored
        while tests := stray_tests(case, pending.context):
            rest, new = split(case, tests, pending.next_id, pending.by)
            case = pending.apply(rest)
            pending.apply(new)
            pending.next_id += 1


def _group(pending: _PendingCases, newcomers: Sequence[Member]) -> None:
    """Gives each newcomer a case, and merges cases that turn out to be one while nobody has touched them."""
    context = pending.context
    unplaced = []
    ties = [set(ties_of(member, context)) for member in newcomers]
    for related, arriving in _groups(pending, ties_of_case, newcomers, ties):
        if not related:
            unplaced += arriving
            continue
        home = _merged(pending, related)
        if arriving:
            pending.apply(joined(home, arriving, pending.by))

    ties = [{*ties_of(member, context), *loose_ties_of(member, context)} for member in unplaced]
    for related, arriving in _groups(pending, loose_ties_of_case, unplaced, ties):
        homes = [case for case in related if case.touched_at]
        if untouched := [case for case in related if not case.touched_at]:
            homes.append(_merged(pending, untouched))
        if arriving and homes:
            pending.apply(joined(homes[0], arriving, pending.by))
        elif arriving:
            why = headline(arriving[0], context.assessment(arriving[0].test))
            if arriving[0].other_signatures:
                why = "It is flaky in a new way since the fix for its earlier case."
            pending.open(arriving, f"Opened. {why}".strip())


def _groups(
    pending: _PendingCases,
    case_ties: Callable[[Case, CaseContext], set[Hashable]],
    newcomers: Sequence[Member],
    ties: list[set[Hashable]],
) -> Iterator[tuple[list[Case], list[Member]]]:
    cases = pending.cases
    for group in connected([case_ties(case, pending.context) for case in cases] + ties):
        related = [cases[position] for position in group if position < len(cases)]
        yield related, [newcomers[position - len(cases)] for position in group if position >= len(cases)]


def _merged(pending: _PendingCases, related: Sequence[Case]) -> Case:
    """The case to keep. If it is open, those that nobody has worked on are merged into it."""
    home = min(related, key=lambda case: (case.stage is Stage.CLOSED, case.touched_at is None, case.id))
    for other in related:
        if other.id != home.id and other.touched_at is None and home.stage is not Stage.CLOSED:
            kept, gone = merge(home, other, pending.by)
            home = pending.apply(kept)
            pending.apply(gone)
    return home


def apply_allow_list(case: Case, context: CaseContext) -> Change:
    """Closes a case on which no work has begun when its resource is allowed, and undoes that."""
    resources = [member.finding.resource for member in case.members]
    allowed = all(resource is not None and matches(resource, context.allowed) for resource in resources)
    by = Authorship(context.now, automatic=True)
    if allowed and not case.allowed and case.stage is Stage.DETECTED:
        closed = replace(case, stage=Stage.CLOSED, resolution=Resolution.ACCEPTED, closed_at=by.at)
        event = by.event(EventKind.CLOSED, f"Closed as accepted: {_ALLOWED}")
        return revised(replace(closed, reason=_ALLOWED, allowed=True, folded=None), event)
    if case.allowed and not allowed:
        case = replace(case, allowed=False)
        if case.reason == _ALLOWED:
            event = by.event(EventKind.RETURNED, "Returned, because its resource is no longer allowed.")
            return revised(open_at(case, Stage.DETECTED), event)
    return Change(case)


def clearly_worse(then: Share | None, failures: int, runs: int) -> bool:
    if failures < FEWEST_FAILURES:
        return False
    if then is None or then.runs == 0:
        return True
    return (
        failures / runs >= TIMES_WORSE * then.count / then.runs
        and chance_of_so_few(then.count, then.runs, failures, runs) < CHANCE_OF_BAD_LUCK
    )


def reopen_if_worse(case: Case, context: CaseContext) -> Change:
    """Compares the runs since the dismissal with the card that was dismissed."""
    seen = last_seen(case, context)
    if seen is None or seen in (case.summary.last_seen_at, case.weighed_until):
        return Change(case)
    # A test that was said to be gone has no rate to be worse than.
    removed = case.resolution is Resolution.REMOVED
    then = None if removed else case.summary.share
    for member in case.members:
        if member.finding.kind.is_hazard and not removed:
            continue  # a hazard has no rate that could get worse
        if worse := _worse_stretch(then, _since_dismissal(case, member, context)):
            evidence = f"{member.name.name} in {worse[0]} of {plural(worse[1], 'run')} since it was dismissed"
            before = f", against {then.count} of {then.runs:,} before" if then else ""
            by = Authorship(context.now, automatic=True)
            event = by.event(EventKind.RETURNED, f"Returned on worse evidence: {evidence}{before}.")
            return revised(open_at(case, furthest_stage(case, Stage.FIXING)), event)
    return Change(replace(case, weighed_until=seen))


def _since_dismissal(case: Case, member: Member, context: CaseContext) -> list[bool]:
    """Whether each run showed the finding. Old runs that arrive late, and stale branches, are left out."""
    known_until = case.summary.last_seen_at
    shown = []
    for each in observe_finding(member, context):
        upload = each.execution.upload
        if (
            each.state in (FindingState.PRESENT, FindingState.ABSENT)
            and upload.received_at > (case.closed_at or case.updated_at)
            and (known_until is None or upload.at > known_until)
            and member.finding.side in (None, upload.origin.env)
            and (
                case.resolution is not Resolution.REMOVED or context.commits.on_default_branch(upload.origin)
            )
        ):
            shown.append(each.state is FindingState.PRESENT)
    return shown


def _worse_stretch(then: Share | None, shown: Sequence[bool]) -> tuple[int, int] | None:
    """Failures and runs of the first stretch that is clearly worse than `then`. Later runs cannot undo it."""
    so_far = [0, *accumulate(shown)]
    for end in (index + 1 for index, failed in enumerate(shown) if failed):
        for start in (0, max(0, end - RECENT_RUNS)):
            if clearly_worse(then, so_far[end] - so_far[start], end - start):
                return so_far[end] - so_far[start], end - start
    return None
